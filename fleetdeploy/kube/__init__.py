"""Access to API servers: credentials, requests, discovery, watches and leases."""
