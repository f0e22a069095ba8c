"""Runs other programs, limits how long they take and how much they print, and stops them.

Their output goes through pipes that are opened here. A file would have no limit, and with the
event loop's own pipes a program counts as running for as long as any child of it holds one open.
"""

import io
import os
import signal
import subprocess
from collections.abc import Callable, Mapping, Sequence
from contextlib import AbstractContextManager, ExitStack, nullcontext, suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

import anyio
from anyio.abc import Process, TaskGroup
from anyio.from_thread import start_blocking_portal

from fleetdeploy.model.text import duration
from fleetdeploy.system.tasks import background

MIB = 2**20

# Helm can quote a whole object in the line that holds its error.
_STDERR_KEPT = MIB
# No pipe holds more than this, so one read empties it.
_CHUNK = MIB
_SECONDS_AFTER_KILL = 10


@dataclass(frozen=True, slots=True)
class Program:
    """A program to run, with its input and its limits."""

    args: Sequence[str | Path]
    timeout: float | None
    max_output: int
    """The most bytes that it may print, on both streams together."""
    stdin: bytes | None = field(default=b"", repr=False)
    """With None, it reads our own standard input."""
    env: Mapping[str, str] | None = field(default=None, repr=False)
    """Its whole environment. With None, it gets ours."""
    cwd: Path | None = None
    pass_fds: Sequence[int] = ()
    stderr: Literal["capture", "merge", "inherit"] = "capture"
    """With `merge`, standard output is treated as more standard error."""
    on_terminal: bool = False
    """Whether it may prompt on our terminal. If not, it gets its own session, away from Ctrl-C."""
    children: Literal["wait", "stop", "leave"] = "wait"
    """What happens to the processes that it leaves behind. `wait` reads their output too."""
    patience: float = 0
    """The seconds that it gets between SIGTERM and SIGKILL."""


@dataclass(frozen=True, slots=True)
class Result:
    """How a program ended, and what it printed."""

    code: int | None
    """Its exit code, or None if it was stopped at a limit."""
    failure: str
    """What went wrong, such as `ended with status 1`. It is empty after a success."""
    stdout: bytes = field(repr=False)
    """The standard output, or nothing if the program was stopped at a limit."""
    stderr: str = field(repr=False)
    """The last whole lines of the standard error."""
    timed_out: bool = False


class StartError(Exception):
    """The program could not be started. The message gives the cause."""


async def run(
    program: Program,
    *,
    guard: Callable[[int], AbstractContextManager[object]] = nullcontext,
) -> Result:
    """Run a program to its end, and stop it at a limit or when the caller is cancelled.

    The context `guard(pid)` is held while the process runs, so that a janitor can stop the
    process if fleetdeploy is killed. Raises StartError.
    """
    with ExitStack() as stack:
        streams = _Streams(program, stack)
        process = await _start(program, streams)
        code = None
        with guard(process.pid):
            async with background() as tasks:
                streams.serve(tasks)
                try:
                    with streams.within_limit, anyio.move_on_after(program.timeout):
                        await process.wait()
                        if program.children == "wait":
                            await streams.stdout_closed.wait()
                        code = process.returncode
                finally:
                    if code is None or program.children == "stop":
                        patience = 0 if streams.overflowed else program.patience
                        await _stop(process, program, patience)
        streams.drain()

    stderr = last_lines(streams.stderr, _STDERR_KEPT)
    if streams.overflowed:
        return Result(None, f"printed more than {program.max_output / MIB:g} MiB", b"", stderr)
    if code is None:
        failure = f"did not finish in {duration(program.timeout or 0)}"
        return Result(None, failure, b"", stderr, timed_out=True)
    failure = f"ended with status {code}" if code else ""
    return Result(code, failure, streams.stdout.getvalue(), stderr)


def run_blocking(program: Program) -> Result:
    """Run a program like `run`, from code that is not async."""
    with start_blocking_portal() as portal:
        result: Result = portal.call(run, program)
    return result


def last_lines(output: bytes | bytearray, size: int) -> str:
    """Return the whole lines in the last `size` bytes.

    A cut line is dropped, because it could hold half a secret, which masking would miss.
    """
    if len(output) > size:
        output = output[-size:].partition(b"\n")[2]
    return output.decode(errors="replace")


class _Streams:
    """Our ends of a program's pipes, and what has come through them."""

    def __init__(self, program: Program, stack: ExitStack) -> None:
        self.stdout = io.BytesIO()
        self.stderr = bytearray()
        self.stdout_closed = anyio.Event()
        self.within_limit = anyio.CancelScope()
        """A scope that is cancelled when the program has printed too much."""
        self._program = program
        self._stack = stack
        self._printed = 0
        self._input: io.FileIO | None = None
        self._outputs: dict[io.FileIO, Callable[[bytes], object]] = {}

    @property
    def overflowed(self) -> bool:
        """Whether the program has printed more than it may."""
        return self._printed > self._program.max_output

    def open_input(self, child_ends: ExitStack) -> int | None:
        """Return what the program gets as its standard input."""
        if self._program.stdin is None:
            return None
        if not self._program.stdin:
            return subprocess.DEVNULL
        reader, writer = os.pipe()
        child_ends.callback(os.close, reader)
        self._input = self._keep_open(writer, "w")
        return reader

    def open_outputs(self, child_ends: ExitStack) -> tuple[int, int | None]:
        """Return what the program gets as its standard output and standard error."""
        if self._program.stderr == "merge":
            both = self._open_output(child_ends, self._add_stderr)
            return both, both
        stdout = self._open_output(child_ends, self.stdout.write)
        if self._program.stderr == "inherit":
            return stdout, None
        return stdout, self._open_output(child_ends, self._add_stderr)

    def serve(self, tasks: TaskGroup) -> None:
        """Start to feed the input and to read the outputs."""
        if self._input and self._program.stdin:
            tasks.start_soon(_feed, self._input, self._program.stdin)
        stdout, *others = self._outputs
        tasks.start_soon(self._follow, stdout, self.stdout_closed)
        for pipe in others:
            tasks.start_soon(self._follow, pipe, anyio.Event())

    def drain(self) -> None:
        """Read what the program printed just before it ended."""
        for pipe in self._outputs:
            self._read(pipe)

    def _open_output(self, child_ends: ExitStack, keep: Callable[[bytes], object]) -> int:
        reader, writer = os.pipe()
        child_ends.callback(os.close, writer)
        self._outputs[self._keep_open(reader, "r")] = keep
        return writer

    def _keep_open(self, descriptor: int, mode: str) -> io.FileIO:
        os.set_blocking(descriptor, False)
        return self._stack.enter_context(io.FileIO(descriptor, mode))

    async def _follow(self, pipe: io.FileIO, closed: anyio.Event) -> None:
        while not self.overflowed:
            await anyio.wait_readable(pipe)
            if self._read(pipe) == b"":
                closed.set()
                return
        self.within_limit.cancel()

    def _read(self, pipe: io.FileIO) -> bytes | None:
        """Keep and return what a pipe holds: None if that is nothing yet, and b"" at its end."""
        chunk: bytes | None = pipe.read(_CHUNK)
        if chunk:
            self._printed += len(chunk)
            self._outputs[pipe](chunk)
        return chunk

    def _add_stderr(self, chunk: bytes) -> None:
        self.stderr += chunk
        # One byte more is kept, so that `last_lines` can tell that the first line was cut.
        del self.stderr[: -_STDERR_KEPT - 1]


async def _feed(pipe: io.FileIO, content: bytes) -> None:
    rest = memoryview(content)
    # A program may end without reading all of its input.
    with pipe, suppress(BrokenPipeError):
        while rest:
            await anyio.wait_writable(pipe)
            rest = rest[pipe.write(rest) or 0 :]


async def _start(program: Program, streams: _Streams) -> Process:
    # The shield keeps a cancellation from losing a process that has already started.
    with ExitStack() as child_ends, anyio.CancelScope(shield=True):
        stdin = streams.open_input(child_ends)
        stdout, stderr = streams.open_outputs(child_ends)
        try:
            process = await anyio.open_process(
                program.args,
                stdin=stdin,
                stdout=stdout,
                stderr=stderr,
                cwd=program.cwd,
                env=program.env,
                start_new_session=not program.on_terminal,
                pass_fds=program.pass_fds,
            )
        except (OSError, ValueError) as error:
            cause = getattr(error, "strerror", None) or "not a valid command"
            raise StartError(cause.lower()) from error
    return process


async def _stop(process: Process, program: Program, patience: float) -> None:
    if patience:
        _send(signal.SIGTERM, process, program)
        with anyio.move_on_after(patience, shield=True):
            await process.wait()
    _send(signal.SIGKILL, process, program)
    with anyio.move_on_after(_SECONDS_AFTER_KILL, shield=True):
        await process.wait()


def _send(number: signal.Signals, process: Process, program: Program) -> None:
    """Send a signal to a program and to the processes that it has started."""
    if not program.on_terminal:
        # macOS refuses a signal to a group that has only zombies left.
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(process.pid, number)
    elif process.returncode is None:
        import psutil

        # It is in our own process group, so its children must be found one by one.
        with suppress(psutil.Error):
            parent = psutil.Process(process.pid)
            children = [] if program.children == "leave" else parent.children(recursive=True)
            for member in (parent, *children):
                with suppress(psutil.Error):
                    member.send_signal(number)
