"""How much we ask of one cluster, and how long we wait for it. Times are in seconds."""

from dataclasses import dataclass


@dataclass(frozen=True, slots=True)
class Limits:
    """The limits on the requests to one cluster, and on logging in to it."""

    requests: int = 24
    """The most requests in flight. Lease renewals may take as many again. Watches do not count."""
    connect: float = 5
    """The timeout for DNS, the proxy and the TLS handshake together."""
    read_timeout: float = 20
    """The longest that an attempt waits for the next byte of its answer."""
    attempt: float = 60
    """The total timeout of one attempt."""
    retry_timeout: float = 30
    """How long a call is retried: enough for an API server to restart."""
    first_retry_timeout: float = 3
    """How long the first call is retried. It is short, as that call asks if the cluster is up."""
    startup: float = 10
    """How long refusals are retried while /readyz fails.

    A login that has worked before is retried for as long.
    """
    watch: float = 60
    """How long one watch lasts, and so how long a dead connection can go unnoticed."""
    plugin: float = 60
    """How long a credential plugin may run in the background."""
    login: float = 300
    """How long a plugin may run on a terminal, where a person may have to answer."""
    reread: float = 30
    """How often token and certificate files are read again."""
