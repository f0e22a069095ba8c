"""What it means when an exception ends a task: a limit of this machine, or a bug."""

import errno

import structlog

from fleetdeploy.model.errors import Failure
from fleetdeploy.model.folders import NO_ROOM_HINT, temporary_folder
from fleetdeploy.model.reasons import Reason

log = structlog.get_logger()


def failure_of(error: Exception, **context: str) -> Failure:
    while isinstance(error, ExceptionGroup):
        error = error.exceptions[0]
    match error:
        case OSError(errno=errno.ENOSPC | errno.EDQUOT):
            message = f"cannot write in {temporary_folder()}: {error.strerror}"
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
