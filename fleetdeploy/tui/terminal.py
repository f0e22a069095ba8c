"""Keeps a stalled or closed terminal from stopping the event loop, which the engine shares."""

import os
import select
import signal
import sys
from contextlib import suppress
from queue import SimpleQueue
from threading import Thread
from typing import Any

from textual.drivers.linux_driver import LinuxDriver

_STDOUT, _STDERR = 1, 2
_LAST_WRITES_SECONDS = 2


class Terminal(LinuxDriver):
    """A driver that writes from a thread, as Textual's own can block and dies on an error."""

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        # Undo Textual's handlers for suspend and resume, which would take over the screen even
        # after the UI has closed.
        handlers = {number: signal.getsignal(number) for number in (signal.SIGTSTP, signal.SIGCONT)}
        super().__init__(*args, **kwargs)
        for number, handler in handlers.items():
            signal.signal(number, handler)
        self._output = _STDOUT if os.isatty(_STDOUT) else _STDERR
        self._broken = False
        self._writes: SimpleQueue[str | None] = SimpleQueue()
        self._writer = Thread(target=self._write_all, name="terminal-output", daemon=True)
        self._writer.start()

    @property
    def gone(self) -> bool:
        """Whether the terminal has been closed."""
        return self._broken or not os.isatty(self.fileno)

    @property
    def behind(self) -> bool:
        """Whether earlier output is still waiting to be written."""
        return not self._writes.empty()

    def write(self, data: str) -> None:
        """Queue output for the writer's thread, so that a stalled terminal blocks nothing."""
        self._writes.put(data)

    def close(self) -> None:
        """Give the queued output a moment to be written, and close."""
        self._writes.put(None)
        self._writer.join(_LAST_WRITES_SECONDS)
        super().close()

    def run_input_thread(self) -> None:
        """Read keys, ignore stray bytes, and note when the terminal has gone."""
        try:
            while not self.exit_event.is_set():
                with suppress(UnicodeDecodeError):  # a stray byte is no reason to stop a rollout
                    super().run_input_thread()
        except OSError:
            self._broken = True

    def _write_all(self) -> None:
        encoding = sys.__stdout__.encoding if sys.__stdout__ else "utf-8"
        try:
            while (text := self._writes.get()) is not None:
                data = text.encode(encoding, "replace")
                while data:
                    select.select([], [self._output], [])
                    with suppress(BlockingIOError):
                        data = data[os.write(self._output, data) :]
        except OSError:
            self._broken = True
