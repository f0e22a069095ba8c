"""Where fleetdeploy keeps files on this machine."""

import os
from pathlib import Path

import platformdirs


def cache_dir() -> Path:
    return _chosen("FLEETDEPLOY_CACHE_DIR") or platformdirs.user_cache_path("fleetdeploy")


def state_dir() -> Path:
    return _chosen("FLEETDEPLOY_STATE_DIR") or platformdirs.user_state_path("fleetdeploy")


def _chosen(variable: str) -> Path | None:
    value = os.environ.get(variable)
    return Path(value).expanduser().absolute() if value else None
