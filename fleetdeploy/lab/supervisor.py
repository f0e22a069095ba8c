"""The parent of a lab's processes: `python -m fleetdeploy.lab.supervisor FOLDER [OWNER_PID]`.

It restarts a process that is killed, and ends them all on SIGTERM or once the owner process has
gone. The supervisor polls for the owner, because an owner that gets SIGKILL cannot clean up.
"""

import os
import signal
import subprocess
import sys
import time
from pathlib import Path

from fleetdeploy.lab.components import Component, components
from fleetdeploy.lab.handle import Lab
from fleetdeploy.lab.processes import Process

_TICK = 0.2
_MAX_CRASHES = 3


class Child:
    """The process of one component."""

    def __init__(self, lab: Lab, component: Component) -> None:
        self._lab = lab
        self._component = component
        self._log = lab.folder.log(component.name)
        self._process: subprocess.Popen[bytes] | None = None
        self._crashes = 0

    def keep_running(self) -> None:
        """Start the process if it is down and may run. Exit if it keeps crashing."""
        if self._process is not None:
            if self._process.poll() is None:
                return
            # SIGKILL is how `Lab.api_server_down` stops a process, so it is not a crash.
            if self._process.returncode != -signal.SIGKILL:
                self._crashes += 1
            self._process = None
        name, cluster = self._component.name, self._component.needs_cluster
        if self._crashes >= _MAX_CRASHES:
            tail = self._log.read_text(errors="replace").splitlines()[-5:]
            sys.exit("\n".join([f"{name} keeps failing:", *tail]))
        if self._lab.folder.keep_down(name).exists():
            return
        if cluster is None or self._lab.serves(cluster):
            self._start()

    def _start(self) -> None:
        # The user's proxy and ETCD_* settings are not meant for the lab.
        environment = {
            name: value
            for name, value in os.environ.items()
            if not name.upper().endswith("_PROXY") and not name.startswith("ETCD_")
        }
        # A lazier Go collector trades memory for CPU.
        environment["GOGC"] = "200"
        with self._log.open("ab") as log:
            self._process = subprocess.Popen(
                self._component.command, stdout=log, stderr=log, env=environment
            )
        Process.of(self._process.pid).save(self._lab.folder.pid(self._component.name))

    def kill(self) -> None:
        """Kill the process. A lab holds nothing that is worth a graceful stop."""
        if self._process is not None:
            self._process.kill()
            self._process.wait()


def supervise(lab: Lab, owner: Process | None) -> None:
    """Keep the components running until SIGTERM comes, or the owner or the folder has gone."""
    signals: list[int] = []
    signal.signal(signal.SIGTERM, lambda number, _: signals.append(number))
    children = [Child(lab, component) for component in components(lab.folder)]
    try:
        while not signals and (owner is None or owner.running) and lab.folder.data.exists():
            for child in children:
                child.keep_running()
            time.sleep(_TICK)
    finally:
        for child in children:
            child.kill()
    if owner is not None and not owner.running:
        lab.folder.remove()


if __name__ == "__main__":
    owner = Process.of(int(sys.argv[2])) if len(sys.argv) > 2 else None
    supervise(Lab(Path(sys.argv[1])), owner)
