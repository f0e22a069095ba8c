"""Runs one command, and measures it together with its descendants."""

import re
import resource
import subprocess
import threading
import time
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import psutil

from tests.benchmark.work import NotDoneError

OUTPUT = "output"
_SAMPLE_EVERY = 0.2
_ASK_EVERY = 5
_MB = 1e6


@dataclass
class Measure:
    wall: float = 0
    cpu: float = 0
    """Seconds, of the command and its descendants."""
    harness_cpu: float = 0
    """Seconds that the sampling and the proxy took meanwhile."""
    own_mb: float = 0
    total_mb: float = 0
    """The most that the command and its descendants held at once. Shared programs count once."""
    helm_started: int = 0
    helm_at_once: int = 0
    requests: int = 0
    watches: int = 0


def measure(command, folder, env, until=None):
    """Raises NotDoneError if the command fails. What it prints is left in the file OUTPUT.

    With `until`, the command must go on until that is true, and is then killed.
    """
    result, ended = Measure(), threading.Event()
    with (folder / OUTPUT).open("wb") as output:
        cpu, harness_cpu, start = _children_cpu(), time.process_time(), time.perf_counter()
        process = subprocess.Popen(
            command, cwd=folder, env=env, stdin=subprocess.DEVNULL, stdout=output, stderr=output
        )
    sampler = threading.Thread(target=_sample, args=(process.pid, result, ended), daemon=True)
    sampler.start()
    stopped = bool(until) and _stop_when(until, process)
    process.wait()
    result.wall = time.perf_counter() - start
    result.cpu = _children_cpu() - cpu
    result.harness_cpu = time.process_time() - harness_cpu
    ended.set()
    sampler.join()
    if not (stopped if until else process.returncode == 0):
        tail = (folder / OUTPUT).read_text(errors="replace").splitlines()[-15:]
        raise NotDoneError("\n    ".join([f"exit {process.returncode}", *tail]))
    return result


def _stop_when(until, process):
    while process.poll() is None:
        if until():
            process.kill()
            return True
        time.sleep(_ASK_EVERY)
    return False


def _children_cpu():
    # The lab does not count: its processes are reaped only once it stops.
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def _sample(pid, result, ended):
    while not ended.wait(_SAMPLE_EVERY):
        private, files, helms = 0, {}, 0
        with suppress(psutil.Error, OSError):
            # The kernel's own high-water mark, so that no peak between two samples is missed.
            status = Path(f"/proc/{pid}/status").read_text()
            if peak := re.search(r"VmHWM:\s*(\d+) kB", status):
                result.own_mb = int(peak[1]) * 1024 / _MB
            command = psutil.Process(pid)
            for process in (command, *command.children(recursive=True)):
                with suppress(psutil.Error):
                    memory, name = process.memory_info(), process.name()
                    private += memory.rss - memory.shared
                    files[name] = max(files.get(name, 0), memory.shared)
                    helms += memory.rss > 0 and name == "helm"
        total = (private + sum(files.values())) / _MB
        result.total_mb = max(result.total_mb, result.own_mb, total)
        result.helm_at_once = max(result.helm_at_once, helms)
