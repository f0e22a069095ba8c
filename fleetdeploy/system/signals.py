"""Handles the signals that stop this process."""

import signal
from collections.abc import Iterator
from contextlib import contextmanager

from fleetdeploy.model.outcome import ExitCode


def exit_code_for(number: int) -> ExitCode:
    """Return the exit code of a command that this signal has stopped."""
    return ExitCode.TERMINATED if number == signal.SIGTERM else ExitCode.INTERRUPTED


class Signalled(BaseException):
    """A signal has asked this process to end, with this exit code."""

    def __init__(self, code: ExitCode) -> None:
        self.code = code


@contextmanager
def raising_on_signals() -> Iterator[None]:
    """Raise `Signalled` on each stop signal, so that blocking code cleans up after itself."""

    def interrupt(number: int, _: object) -> None:
        raise Signalled(exit_code_for(number))

    before = {number: signal.signal(number, interrupt) for number in stop_signals()}
    try:
        yield
    finally:
        for number, handler in before.items():
            signal.signal(number, handler)


def stop_signals() -> list[signal.Signals]:
    """Return the signals that should stop a run."""
    # Under nohup the user has asked us to outlive the terminal.
    hangup = [] if signal.getsignal(signal.SIGHUP) is signal.SIG_IGN else [signal.SIGHUP]
    return [signal.SIGINT, signal.SIGTERM, *hangup]
