"""Writes to a stream whose reader may be slow, or gone."""

import os
import sys
from collections.abc import Iterable
from contextlib import suppress
from typing import TextIO

import anyio
import anyio.to_thread

from fleetdeploy.model.text import printable
from fleetdeploy.output.layout import as_text


async def put(stream: TextIO, text: str) -> None:
    """Write text, and never block the event loop or raise: `| head` must not stop a rollout."""
    if text:
        # Use a separate limiter, so that a stuck reader does not use up the shared thread pool.
        await anyio.to_thread.run_sync(put_now, stream, text, limiter=anyio.CapacityLimiter(1))


def put_now(stream: TextIO, text: str) -> None:
    """Write text at once. If the stream is broken, discard this and all later output."""
    encoding = stream.encoding or "utf-8"
    try:
        stream.write(text.encode(encoding, "backslashreplace").decode(encoding))
        stream.flush()
    except BrokenPipeError:
        discard(stream)
    except (BlockingIOError, ValueError):
        pass
    except OSError as error:
        discard(stream)
        if stream is sys.stdout:
            put_now(sys.stderr, f"warning: cannot write the output: {error.strerror}\n")


def discard(stream: TextIO) -> None:
    """Point a broken stream at the null device.

    Otherwise Python's flush at exit would fail, and change the exit code.
    """
    with suppress(OSError, ValueError), open(os.devnull, "w") as nowhere:  # noqa: PTH123
        os.dup2(nowhere.fileno(), stream.fileno())


def say(*lines: str) -> None:
    """Print our own messages on standard error, and keep the line breaks in them."""
    put_now(sys.stderr, "".join(f"{printable(line)}\n" for line in lines))


def show(text: str) -> None:
    """Print a report on standard output. If it cannot be written, the exit code still holds."""
    put_now(sys.stdout, text)


def show_lines(lines: Iterable[str]) -> None:
    """Print the lines of a report on standard output."""
    show(as_text(lines))


def say_lines(lines: Iterable[str]) -> None:
    """Print the lines of a report on standard error."""
    put_now(sys.stderr, as_text(lines))
