"""The private folder of one run. It holds credentials and values, so it never outlives the run."""

import fcntl
import os
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from fleetdeploy.model.errors import InputError, Problem
from fleetdeploy.system.files import NO_ROOM_HINT, temporary_folder

_NEW_PREFIX, _RUN_PREFIX = "fleetdeploy-new-", "fleetdeploy-run-"


class Workdir:
    """The run's folder, as a context manager.

    If fleetdeploy is killed, a janitor process removes the folder. If the janitor is killed too,
    the next run removes it.
    """

    def __init__(self) -> None:
        parent = temporary_folder()
        # Sweep before testing for room, because the leftovers of a killed run may fill the disk.
        _sweep(parent)
        try:
            with tempfile.TemporaryFile(dir=parent, buffering=0) as probe:
                probe.write(b"room")
            fresh = Path(tempfile.mkdtemp(prefix=_NEW_PREFIX, dir=parent))
        except OSError as error:
            cause = f"cannot write in {parent}: {error.strerror}"
            raise InputError(Problem(cause, NO_ROOM_HINT)) from None
        # Lock the folder before renaming it, because other runs remove unlocked `-run-` folders.
        self._lock = os.open(fresh, os.O_RDONLY)
        fcntl.flock(self._lock, fcntl.LOCK_EX)
        self.path = fresh.rename(fresh.with_name(fresh.name.replace(_NEW_PREFIX, _RUN_PREFIX, 1)))
        self._janitor = subprocess.Popen(
            [sys.executable, "-I", "-S", Path(__file__).with_name("janitor.py"), self.path],
            stdin=subprocess.PIPE,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            bufsize=0,
            start_new_session=True,
        )

    def __enter__(self) -> "Workdir":
        return self

    def __exit__(self, *_: object) -> None:
        self._janitor.communicate()
        shutil.rmtree(self.path, ignore_errors=True)
        os.close(self._lock)

    def folder(self, prefix: str) -> Path:
        """Make a folder that lasts until the run ends."""
        return Path(tempfile.mkdtemp(prefix=f"{prefix}-", dir=self.path))

    @contextmanager
    def scratch(self) -> Iterator[Path]:
        """Yield a folder that is removed after the block."""
        with tempfile.TemporaryDirectory(dir=self.path) as folder:
            yield Path(folder)

    @contextmanager
    def guard(self, process_group: int) -> Iterator[None]:
        """Have the janitor stop this process group if fleetdeploy dies during the block."""
        self._tell_janitor(f"+{process_group}\n")
        try:
            yield
        finally:
            self._tell_janitor(f"-{process_group}\n")

    def _tell_janitor(self, line: str) -> None:
        assert self._janitor.stdin
        with suppress(BrokenPipeError):
            self._janitor.stdin.write(line.encode())


def _sweep(parent: Path) -> None:
    """Remove this user's run folders that no living run has locked."""
    for folder in parent.glob(f"{_RUN_PREFIX}*"):
        with suppress(OSError):
            handle = os.open(folder, os.O_RDONLY | os.O_DIRECTORY | os.O_NOFOLLOW)
            try:
                fcntl.flock(handle, fcntl.LOCK_EX | fcntl.LOCK_NB)
                if os.fstat(handle).st_uid == os.getuid():
                    shutil.rmtree(folder)
            finally:
                os.close(handle)
