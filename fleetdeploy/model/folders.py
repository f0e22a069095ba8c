"""Where fleetdeploy keeps files on this machine."""

import os
from pathlib import Path

import platformdirs

NO_ROOM_HINT = "Make room there, or point TMPDIR at another folder."


def cache_dir() -> Path:
    return _chosen("FLEETDEPLOY_CACHE_DIR") or platformdirs.user_cache_path("fleetdeploy")


def state_dir() -> Path:
    return _chosen("FLEETDEPLOY_STATE_DIR") or platformdirs.user_state_path("fleetdeploy")


def _chosen(variable: str) -> Path | None:
    value = os.environ.get(variable)
    return Path(value).expanduser().absolute() if value else None


def temporary_folder() -> Path:
    """Python's own choice moves on from a full folder, and would take secrets off a tmpfs."""
    named = (os.environ.get(variable) for variable in ("TMPDIR", "TEMP", "TMP"))
    return Path(next(filter(None, named), "/tmp")).absolute()
