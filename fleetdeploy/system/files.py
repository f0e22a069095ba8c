"""Finds fleetdeploy's folders on this machine, and writes files atomically."""

import os
from pathlib import Path

import platformdirs

NO_ROOM_HINT = "Make room there, or point TMPDIR at another folder."


def write_whole(path: Path, content: str | bytes, mode: int = 0o666) -> None:
    """Replace a file atomically, following a link and creating its folder. Raises OSError.

    The content goes into a new file with `mode`, so a process that has the old file open cannot
    read it.
    """
    path = Path(os.path.realpath(path))
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f".{path.name}.{os.getpid()}")
    try:
        # Process ids repeat in containers, so a killed run may have left a draft with this name.
        draft.unlink(missing_ok=True)
        descriptor = os.open(draft, os.O_WRONLY | os.O_CREAT | os.O_EXCL, mode)
        with os.fdopen(descriptor, "wb") as file:
            file.write(content.encode() if isinstance(content, str) else content)
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


def cache_dir() -> Path:
    """Return the folder for what can be fetched again."""
    return _folder_from("FLEETDEPLOY_CACHE_DIR") or platformdirs.user_cache_path("fleetdeploy")


def state_dir() -> Path:
    """Return the folder for the journal and the schedules."""
    return _folder_from("FLEETDEPLOY_STATE_DIR") or platformdirs.user_state_path("fleetdeploy")


def _folder_from(variable: str) -> Path | None:
    value = os.environ.get(variable)
    return Path(value).expanduser().absolute() if value else None


def temporary_folder() -> Path:
    """Return the folder for temporary files, even if it is full.

    `tempfile` would fall back to another folder, which could move secrets from a tmpfs to a disk.
    """
    named = (os.environ.get(variable) for variable in ("TMPDIR", "TEMP", "TMP"))
    return Path(next(filter(None, named), "/tmp")).absolute()
