"""Debian's packages, unpacked into the user's cache. That needs apt, but not root."""

import fcntl
import shutil
import subprocess
import tempfile
from pathlib import Path

import pytest

from fleetdeploy.lab.programs import programs_dir

# Found on import, before a test's environment points at a cache of its own.
_CACHE = programs_dir() / "debian"

# The system's hooks act on the system's own lists and cache, which this must leave alone.
_APT_CONFIG = """
Dir::State::lists "{folder}/lists";
Dir::Cache "{folder}/cache";
#clear APT::Update::Pre-Invoke;
#clear APT::Update::Post-Invoke;
#clear APT::Update::Post-Invoke-Success;
"""


def unpacked(*packages):
    """A folder with the files of each package, fetched on first use."""
    _CACHE.mkdir(parents=True, exist_ok=True)
    with (_CACHE / ".lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if missing := [name for name in packages if not (_CACHE / name).exists()]:
            with tempfile.TemporaryDirectory(dir=_CACHE) as folder:
                _download(missing, Path(folder))
    return [_CACHE / name for name in packages]


def _download(packages, folder):
    need = f"These tests need Debian's {', '.join(packages)}."
    if not (shutil.which("apt-get") and shutil.which("dpkg-deb")):
        pytest.fail(f"{need} This machine has no apt to fetch with.", pytrace=False)

    def run(*command):
        done = subprocess.run(command, cwd=folder, capture_output=True, text=True, timeout=600)
        if done.returncode:
            pytest.fail(f"{need} Fetching failed:\n{done.stderr}", pytrace=False)

    for part in ("lists/partial", "cache/archives/partial"):
        (folder / part).mkdir(parents=True)
    config = folder / "apt.conf"
    config.write_text(_APT_CONFIG.format(folder=folder))
    run("apt-get", "-c", config, "update")
    run("apt-get", "-c", config, "download", *packages)
    for name in packages:
        run("dpkg-deb", "-x", next(folder.glob(f"{name}_*.deb")), name)
        (folder / name).rename(_CACHE / name)
