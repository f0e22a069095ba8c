"""Shares out the files and sockets that this process may have open at once.

Half are for targets and their Helm processes, a quarter for requests, and a quarter for watches.
"""

import resource
import sys

# The standard streams, the journal, the event loop, logs and credential plugins.
_RESERVED = 48
# Helm's three streams and its process, its connections through us, and the renewal of locks.
_PER_TARGET = 12


def limit() -> int:
    soft, _ = resource.getrlimit(resource.RLIMIT_NOFILE)
    return sys.maxsize if soft == resource.RLIM_INFINITY else soft


def most_targets() -> int:
    """In flight at once. It bounds the Helm processes of a plan too."""
    return max(1, (limit() - _RESERVED) // 2 // _PER_TARGET)


def most_watches() -> int:
    """On all clusters together. What gets no watch is polled."""
    return (limit() - _RESERVED) // 4


def most_requests(clusters: int) -> int:
    """For each cluster, as each keeps its own connections open."""
    return max(2, (limit() - _RESERVED) // 4 // max(1, clusters))
