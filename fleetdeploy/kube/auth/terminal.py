"""The terminal that a credential plugin may ask its questions on."""

import os
import termios
from collections.abc import Iterator
from contextlib import contextmanager, suppress

_STDIN, _STDERR = 0, 2


def available() -> bool:
    """Standard output may be a pipe, as a plugin asks on standard error."""
    if not (os.isatty(_STDIN) and os.isatty(_STDERR)):
        return False
    try:
        return os.tcgetpgrp(_STDIN) == os.getpgrp()  # A background job that reads is stopped.
    except OSError:
        return True  # It is not our controlling terminal, so there is no job control.


@contextmanager
def restored() -> Iterator[None]:
    """A plugin that is ended at its password prompt would leave the echo off."""
    modes = termios.tcgetattr(_STDIN)
    try:
        yield
    finally:
        with suppress(termios.error):
            termios.tcsetattr(_STDIN, termios.TCSANOW, modes)
