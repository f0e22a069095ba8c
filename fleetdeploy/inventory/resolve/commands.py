"""Runs the programs that print secrets. Nothing that they print ever gets into a message."""

import os
import select
import shlex
import subprocess
import time
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

import psutil

from fleetdeploy.inventory.parse.files import MAX_BYTES
from fleetdeploy.inventory.parse.report import Mistake, quoted

TIMEOUT = 60


def output_of(words: Sequence[str], folder: Path) -> bytes:
    # It stays in our process group, so that it can ask the terminal for a passphrase.
    try:
        process = subprocess.Popen(
            words,
            cwd=folder,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
        )
    except (OSError, ValueError) as error:
        reason = getattr(error, "strerror", None) or "not a valid command"
        raise Mistake(
            f"cannot start {quoted(words[0])}: {reason.lower()}",
            "Install it, or give its path from the inventory's folder.",
            topic="command",
        ) from None
    with process:
        try:
            output = _collect(process, time.monotonic() + TIMEOUT)
        except subprocess.TimeoutExpired:
            raise _failed(words, f"did not finish within {TIMEOUT} seconds") from None
        finally:
            _end(process)
    if len(output) > MAX_BYTES:
        raise _failed(words, f"printed more than {MAX_BYTES >> 20} MiB")
    if process.returncode:
        raise _failed(words, f"ended with status {process.returncode}")
    return output


def _collect(process: subprocess.Popen[bytes], deadline: float) -> bytes:
    assert process.stdout
    output = bytearray()
    while len(output) <= MAX_BYTES:
        remaining = deadline - time.monotonic()
        if remaining <= 0 or not select.select([process.stdout], [], [], remaining)[0]:
            raise subprocess.TimeoutExpired(process.args, TIMEOUT)
        if not (chunk := os.read(process.stdout.fileno(), 2**16)):
            process.wait(remaining)
            break
        output += chunk
    return bytes(output)


def _end(process: subprocess.Popen[bytes]) -> None:
    if process.poll() is None:
        descendants = psutil.Process(process.pid).children(recursive=True)
        process.kill()
        for descendant in descendants:
            with suppress(psutil.Error):
                descendant.kill()


def _failed(words: Sequence[str], how: str) -> Mistake:
    return Mistake(
        f"{quoted(shlex.join(words))} {how}",
        "Its output may be secret and is not shown. Run it in the inventory's folder to see why.",
        topic="command",
    )
