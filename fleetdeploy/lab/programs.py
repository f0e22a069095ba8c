"""The programs that the lab runs, fetched from conda-forge into the user's cache."""

import fcntl
import importlib.util
import platform
import shutil
import sys
from pathlib import Path

import anyio

from fleetdeploy.model.errors import InputError, Problem
from fleetdeploy.system.files import cache_dir

KUBERNETES = "1.34"
# The lab's flags and feature gates depend on this version, and were tested with no other.
ETCD = "3.4.16"
_EXTRA = ("rattler", "trustme")
# This marker file is written last, so that an interrupted download never looks finished.
_COMPLETE = ".complete"


def require_extra() -> None:
    """Raise InputError unless the packages of the `lab` extra are installed."""
    if missing := [name for name in _EXTRA if importlib.util.find_spec(name) is None]:
        cause = f"the lab needs packages that are not installed: {', '.join(missing)}"
        hint = "install fleetdeploy with its lab extra; in a checkout: pip install '.[lab]'"
        raise InputError(Problem(cause, hint))


def programs_dir() -> Path:
    """Return the folder in which the programs are cached."""
    return cache_dir() / "programs"


def control_plane() -> Path:
    """Return the folder that holds etcd, kube-apiserver and kube-controller-manager."""
    specs = (f"etcd =={ETCD}", f"kubernetes-server {KUBERNETES}.*")
    return installed(f"kubernetes-{KUBERNETES}", *specs)


def helm(major: int = 4) -> Path:
    """Return the Helm program of a major version."""
    return installed(f"helm-{major}", f"kubernetes-helm {major}.*") / "helm"


def installed(name: str, *specs: str) -> Path:
    """Return the `bin` folder of these conda-forge packages, which are fetched on first use."""
    prefix = programs_dir() / name
    if not (prefix / _COMPLETE).exists():
        require_extra()
        try:
            _install(specs, prefix)
        except OSError as error:
            cause = f"cannot put the lab's programs in {prefix}: {error.strerror}"
            hint = "set FLEETDEPLOY_CACHE_DIR to a folder that you can write to"
            raise InputError(Problem(cause, hint)) from error
    return prefix / "bin"


def _install(specs: tuple[str, ...], prefix: Path) -> None:
    prefix.parent.mkdir(parents=True, exist_ok=True)
    with (prefix.parent / f"{prefix.name}.lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not (prefix / _COMPLETE).exists():
            print(f"Fetching {' and '.join(specs)} into {prefix} (once)", file=sys.stderr)
            shutil.rmtree(prefix, ignore_errors=True)
            anyio.run(_download, specs, prefix)
            (prefix / _COMPLETE).touch()


async def _download(specs: tuple[str, ...], prefix: Path) -> None:
    import rattler
    from rattler import exceptions

    downloads = prefix / ".downloads"
    wanted = " and ".join(specs)
    try:
        records = await rattler.solve(
            ["conda-forge"],
            specs,
            gateway=rattler.Gateway(cache_dir=downloads / "index"),
            virtual_packages=rattler.VirtualPackage.detect(),
        )
        await rattler.install(records, prefix, cache_dir=downloads / "packages")
    except exceptions.SolverError as error:
        cause = f"conda-forge has no {wanted} for {platform.system()} on {platform.machine()}"
        hint = "run the lab on x86-64 Linux; the other commands do not need it"
        raise InputError(Problem(cause, hint)) from error
    except (exceptions.GatewayError, exceptions.InstallerError, exceptions.IoError) as error:
        cause = f"cannot fetch {wanted} from conda-forge: {error}"
        hint = "check the network and the free disk space, then try again"
        raise InputError(Problem(cause, hint)) from error
    finally:
        shutil.rmtree(downloads, ignore_errors=True)
