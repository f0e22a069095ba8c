"""Finds Helm, and runs it in a clean environment, with a limit on concurrent processes.

The limit depends on this machine's cores and memory, so this module also sets the heap size of
Helm's Go runtime.
"""

import math
import os
import re
import shutil
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import anyio
import structlog

from fleetdeploy.helm.workdir import Workdir
from fleetdeploy.model.errors import InputError, Problem
from fleetdeploy.system import limits, processes

_HEAP = 256 * processes.MIB

# A Helm process lives for a fraction of a second, so it collects no garbage until it reaches _HEAP.
# It gets one thread, because its work is serial and several processes share each core.
GO_TUNING = {"GOGC": "off", "GOMEMLIMIT": str(_HEAP), "GOMAXPROCS": "1"}
# Helm includes kubectl, which loads a translation of its help texts at startup. Helm never shows
# them. Loading English takes a third of a small render's time, so ask for the nearly empty French.
QUICK_START = {"LANG": "fr_FR.UTF-8", "LC_MESSAGES": "", "LC_ALL": ""}

# A render can wait for `lookup`, and a download for its server, so each core can serve several.
_PER_CORE = 4
_MOST_PROCESSES = 32

log = structlog.get_logger()

# Earlier versions have not been tested.
_OLDEST = (3, 17)
# We write Helm's release records, and a later major may store them in another way.
_NEWEST_MAJOR = 4
_INSTALL_HINT = "Install Helm 3.17 or later, or Helm 4, or name one in FLEETDEPLOY_HELM."

# These would send Helm to another cluster, as another user, or change what it prints.
_OVERRIDING = re.compile(
    r"HELM_KUBE.*|HELM_(NAMESPACE|DRIVER.*|DEBUG|MAX_HISTORY)|KUBE(RNETES_.*|CONFIG)"
)

# The seconds that Helm gets to end on SIGTERM, before it is killed.
_STOP_PATIENCE = 10
_MOST_OUTPUT = 64 * processes.MIB


def helm_program(configured: str | None = None) -> str:
    """Return the Helm to run: that of FLEETDEPLOY_HELM, of the inventory, or on PATH."""
    return os.environ.get("FLEETDEPLOY_HELM") or configured or "helm"


def helm_capacity(cgroup: Path = Path("/sys/fs/cgroup")) -> int:
    """Return how many Helm processes this machine's cores and memory have room for."""
    usable = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    cores = min(usable or 1, _quota(cgroup / "cpu.max"))
    # One process's worth of memory is left for fleetdeploy itself.
    fit_in_memory = _quota(cgroup / "memory.max") / _HEAP - 1
    return max(1, int(min(cores * _PER_CORE, fit_in_memory, _MOST_PROCESSES)))


def _quota(file: Path) -> float:
    """Read a cgroup's limit, which is a number, a number and its period, or `max`."""
    try:
        amount, _, period = file.read_text().strip().partition(" ")
        return int(amount) / int(period or 1)
    except (OSError, ValueError):
        return math.inf


@dataclass(frozen=True, slots=True)
class HelmResult:
    """How a Helm process ended, and what it printed."""

    code: int
    stdout: bytes
    stderr: str
    timed_out: bool = False

    @property
    def error(self) -> str:
        """Helm's own message, without the warnings before it and the advice after it."""
        found = re.search(r"^Error: (?:[A-Z]+ FAILED: )?(.*)", self.stderr, re.M | re.S)
        message = found[1] if found else self.stderr
        message = message.replace("Use --debug flag to render out invalid YAML", "").strip()
        return message or f"Helm ended with status {self.code}"


class Helm:
    """The Helm program, and the limit on how many of its processes run at once."""

    def __init__(self, binary: str | None, workdir: Workdir) -> None:
        """Choose the program. Call `find` before running it."""
        self.binary = helm_program(binary)
        self.workdir = workdir
        self.version = ""
        self.major = 0
        self._environment = GO_TUNING | {
            name: value for name, value in os.environ.items() if not _OVERRIDING.fullmatch(name)
        }
        self._slots = anyio.CapacityLimiter(min(helm_capacity(), limits.most_helm_processes()))

    @classmethod
    async def locate(cls, binary: str | None, workdir: Workdir) -> "Helm":
        """Return a Helm whose program has been found and checked. Raises InputError."""
        helm = cls(binary, workdir)
        await helm.find()
        return helm

    async def find(self) -> None:
        """Find the program, and check that its version is supported. Raises InputError."""
        on_path = shutil.which(self.binary)
        if not on_path:
            raise InputError(Problem(f"cannot find the program {self.binary!r}", _INSTALL_HINT))
        self.binary = str(Path(on_path).absolute())
        printed = ""
        with anyio.move_on_after(30), suppress(processes.StartError):
            result = await self.run(["version", "--short"], env=QUICK_START)
            printed = result.stdout.decode(errors="replace")
        # A Helm that was built with `go install` names no patch version.
        found = re.match(r"v(\d+)\.(\d+)(?:\.\d+)?", printed)
        if not found:
            raise InputError(Problem(f"{on_path} does not answer like Helm", _INSTALL_HINT))
        self.version, self.major = found[0], int(found[1])
        if (self.major, int(found[2])) < _OLDEST:
            raise InputError(Problem(f"Helm {self.version} is too old", _INSTALL_HINT))
        if self.major > _NEWEST_MAJOR:
            cause = f"Helm {self.version} is too new: fleetdeploy knows Helm 3 and Helm 4"
            raise InputError(Problem(cause, _INSTALL_HINT))

    def slot(self) -> anyio.CapacityLimiter:
        """Return a context manager that holds a slot in the limit on concurrent Helm processes."""
        return self._slots

    async def run(
        self,
        args: Sequence[str | Path],
        *,
        env: Mapping[str, str] | None = None,
        stdin: bytes = b"",
        limit: float | None = None,
    ) -> HelmResult:
        """Wait for a slot, and run Helm for at most `limit` seconds, not counting the wait."""
        async with self.slot():
            return await self.run_in_slot(args, env=env, stdin=stdin, limit=limit)

    async def run_in_slot(
        self,
        args: Sequence[str | Path],
        *,
        env: Mapping[str, str] | None = None,
        stdin: bytes = b"",
        limit: float | None = None,
    ) -> HelmResult:
        """Run Helm, for a caller that has a slot."""
        program = processes.Program(
            [self.binary, *args],
            stdin=stdin,
            env={**self._environment, **(env or {})},
            timeout=limit,
            max_output=_MOST_OUTPUT,
            children="leave",
            patience=_STOP_PATIENCE,
        )
        log.debug("helm", args=[str(arg) for arg in args])
        result = await processes.run(program, guard=self.workdir.guard)
        if result.code is None:
            return HelmResult(-1, b"", f"Helm {result.failure}", result.timed_out)
        return HelmResult(result.code, result.stdout, result.stderr)
