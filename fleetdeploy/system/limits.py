"""Divides the limit on open files, and explains errors that come from this machine's limits.

Half of the files are for Helm processes, a quarter for requests, and a quarter for watches.
"""

import errno
import resource
import sys

import structlog

from fleetdeploy.model.errors import Failure, Problem
from fleetdeploy.model.reasons import Reason
from fleetdeploy.system.files import NO_ROOM_HINT, temporary_folder
from fleetdeploy.system.processes import StartError
from fleetdeploy.system.tasks import first_error

# Files set aside for the standard streams, the journal, the event loop, logs and login plugins.
_RESERVED = 48
# Files per Helm process: its three pipes, its process handle, and its connections to the relay.
_PER_HELM = 12

log = structlog.get_logger()


def _spare_files() -> int:
    """Return how many files this process may have open, besides the reserved ones."""
    soft, _ = resource.getrlimit(resource.RLIMIT_NOFILE)
    limit = sys.maxsize if soft == resource.RLIM_INFINITY else soft
    return limit - _RESERVED


def most_helm_processes() -> int:
    """Return how many Helm processes may be alive at once."""
    return max(1, _spare_files() // 2 // _PER_HELM)


def most_watches() -> int:
    """Return how many watches all clusters may have together. What gets no watch is polled."""
    return _spare_files() // 4


def most_requests(clusters: int) -> int:
    """Return how many requests each cluster may have in flight, and as many again for locks."""
    return max(2, _spare_files() // 4 // 2 // max(1, clusters))


def problem_of(error: Exception) -> Problem:
    """Explain an exception that has ended a whole command, as `failure_of` does for a target."""
    failure = failure_of(error)
    return Problem(failure.message, failure.hint)


def failure_of(error: Exception, **context: str) -> Failure:
    """Explain an exception that nothing handled, as a limit of this machine or as our own bug."""
    error = first_error(error)
    match error.__cause__ if isinstance(error, StartError) else error:
        case OSError(errno=errno.ENOSPC | errno.EDQUOT, strerror=cause):
            message = f"cannot write in {temporary_folder()}: {cause}"
            return Failure(Reason.MACHINE_LIMIT, message, NO_ROOM_HINT)
        case OSError(errno=errno.EMFILE | errno.ENFILE):
            hint = "Raise `ulimit -n`, or lower --parallel, and run again."
            return Failure(Reason.MACHINE_LIMIT, "this machine allows no more open files", hint)
    log.error("internal error", exc_info=error, **context)
    return Failure(
        Reason.INTERNAL_ERROR,
        f"fleetdeploy met an error of its own: {error!r}",
        "Run again. If it repeats, report it with the traceback from --log-file.",
    )
