"""Starts and stops a lab."""

import os
import re
import subprocess
import sys
import tempfile
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from pathlib import Path

import yaml

from fleetdeploy.lab import credentials, programs
from fleetdeploy.lab.components import SUPERVISOR
from fleetdeploy.lab.handle import Lab, is_running
from fleetdeploy.lab.layout import Folder, Settings
from fleetdeploy.lab.processes import Process
from fleetdeploy.model.errors import InputError, Problem

# A cluster is ready once each of these API paths answers with a body that contains the given text.
_READINESS = (
    ("/readyz", b""),
    ("/api/v1/nodes", b"KubeletReady"),
    ("/api/v1/namespaces/default/serviceaccounts/default", b""),
    ("/apis/rbac.authorization.k8s.io/v1/clusterroles/admin", b"deployments/rollback"),
    ("/apis/rbac.authorization.k8s.io/v1/clusterroles/admin", b"pods/log"),
)


def cluster_names(count: int) -> list[str]:
    """Return the default names for this number of clusters."""
    names = ["east", "west", "north", "south"]
    return names[:count] + [f"cluster-{number}" for number in range(len(names) + 1, count + 1)]


@contextmanager
def temporary_lab(clusters: Sequence[str]) -> Iterator[Lab]:
    """Yield a lab that stops when the block ends, or when this process exits or is killed."""
    with tempfile.TemporaryDirectory(prefix="fleetdeploy-lab-") as root:
        lab = start_lab(Path(root), clusters, owner=os.getpid())
        try:
            yield lab
        finally:
            stop_lab(Path(root))


def start_lab(root: Path, clusters: Sequence[str], owner: int | None = None) -> Lab:
    """Start clusters and wait until they work.

    They run until `stop_lab` is called, or the process whose id is `owner` ends.
    """
    programs.require_extra()
    _check_names(clusters)
    folder = Folder(root.absolute())
    _check_unused(folder)
    settings = Settings.choose(programs.control_plane(), clusters)
    stop_lab(root)
    try:
        folder.data.mkdir(mode=0o700, parents=True)
    except OSError as error:
        cause = f"cannot create the lab in {folder.root}: {error.strerror}"
        raise InputError(Problem(cause, hint="choose a folder that you can write to")) from error
    try:
        lab = _write_files(folder, settings)
        _launch_supervisor(folder, owner)
        for cluster in clusters:
            for path, content in _READINESS:
                lab.wait(partial(lab.serves, cluster, path, content), f"cluster {cluster}")
    except BaseException:
        stop_lab(root)
        raise
    return lab


def stop_lab(root: Path) -> bool:
    """End a lab's processes and remove its files. Returns whether the folder held a lab."""
    folder = Folder(root)
    if not _holds_lab(folder):
        return False
    # End the supervisor first, or it would restart the other processes.
    if supervisor := Process.load(folder.pid(SUPERVISOR)):
        supervisor.end()
    for path in folder.data.glob("*.pid"):
        if process := Process.load(path):
            process.kill()
    folder.remove()
    return True


def _holds_lab(folder: Folder) -> bool:
    return folder.settings.is_file() and folder.data.is_dir()


def _check_names(clusters: Sequence[str]) -> None:
    well_formed = all(re.fullmatch(r"[a-z0-9][a-z0-9-]*", name) for name in clusters)
    if not clusters or not well_formed or len(set(clusters)) < len(clusters):
        raise ValueError(f"a lab needs distinct, lower-case cluster names, not {clusters!r}")


def _check_unused(folder: Folder) -> None:
    if _holds_lab(folder):
        if is_running(folder):
            cause = f"a lab is already running in {folder.root}"
            raise InputError(Problem(cause, hint="use it, or end it with `fleetdeploy lab down`"))
    elif folder.root.exists() and (folder.root.is_file() or any(folder.root.iterdir())):
        cause = f"{folder.root} is neither an empty folder nor a lab"
        raise InputError(Problem(cause, hint="choose a new or empty folder"))


def _write_files(folder: Folder, settings: Settings) -> Lab:
    settings.save(folder)
    credentials.create(folder, settings.api_ports)
    lab = Lab(folder.root)
    admin = {"token": lab.token()}
    folder.kubeconfig.touch(mode=0o600)
    folder.kubeconfig.write_text(yaml.safe_dump(lab.kubeconfig_for(admin)))
    for cluster in lab.clusters:
        path = folder.controllers_kubeconfig(cluster)
        path.write_text(yaml.safe_dump(lab.kubeconfig_for(admin, current=cluster)))
    return lab


def _launch_supervisor(folder: Folder, owner: int | None) -> None:
    command = [sys.executable, "-m", "fleetdeploy.lab.supervisor", str(folder.root)]
    with folder.log(SUPERVISOR).open("wb") as log:
        supervisor = subprocess.Popen(
            command if owner is None else [*command, str(owner)],
            stdin=subprocess.DEVNULL,
            stdout=log,
            stderr=log,
            cwd=folder.data,
            # Detach from the terminal, because a rollout still needs its clusters after Ctrl-C.
            start_new_session=True,
        )
    Process.of(supervisor.pid).save(folder.pid(SUPERVISOR))
    threading.Thread(target=supervisor.wait, name="lab-reaper", daemon=True).start()
