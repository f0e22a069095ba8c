"""Runs an inventory's programs, and keeps output that may be secret out of error messages."""

import shlex
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

from fleetdeploy.inventory.parse.errors import ProblemError, quoted
from fleetdeploy.inventory.parse.files import MAX_BYTES
from fleetdeploy.system import processes

TIMEOUT = 60
_STDERR_BYTES = 2**12
_STDERR_LINES = 6


@dataclass(frozen=True, slots=True, eq=False)
class Output:
    """What a program printed, with a name for it."""

    name: str
    """What messages call this output."""
    content: bytes = field(repr=False)


def is_relative_path(program: str) -> bool:
    """Tell whether a program is named by a relative path, and so comes with the inventory."""
    return "/" in program and not program.startswith("/")


def output_of(words: Sequence[str], folder: Path, secret: bool = True) -> bytes:
    """Run a program in a folder, and return what it prints. Raises ProblemError if it fails."""
    program = processes.Program(
        words, cwd=folder, timeout=TIMEOUT, max_output=MAX_BYTES, on_terminal=True
    )
    try:
        result = processes.run_blocking(program)
    except processes.StartError as error:
        raise ProblemError(
            f"cannot start {quoted(words[0])}: {error}",
            "Install it, or give its path from this file's folder.",
            topic="command",
        ) from None
    if result.failure:
        raise _failed(words, result.failure, "" if secret else result.stderr)
    return result.stdout


def _failed(words: Sequence[str], how: str, stderr: str) -> ProblemError:
    lines = stderr[:_STDERR_BYTES].strip().splitlines()[:_STDERR_LINES]
    hidden = "Its output may be secret and is not shown. Run it in this file's folder to see why."
    hint = "It said: " + "\n  ".join(lines) if lines else hidden
    return ProblemError(f"{quoted(shlex.join(words))} {how}", hint, topic="command")
