"""Gets one request answered: the transport, retries, and the API's paths."""
