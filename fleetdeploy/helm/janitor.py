"""Cleans up after a fleetdeploy that was killed. Runs as a script, on the standard library alone.

Standard input carries `+PID` when a Helm process starts and `-PID` when it has ended. The input
closes when fleetdeploy ends in any way, SIGKILL included.
"""

import os
import shutil
import signal
import sys
import time

# The seconds between SIGTERM and SIGKILL. The relay has ended with fleetdeploy, so Helm cannot
# reach a cluster and has only its files to clean up.
_PATIENCE = 2


def _signal(groups: set[int], number: int) -> set[int]:
    """Signal process groups, and return those that still exist."""
    alive = set()
    for group in groups:
        try:
            os.killpg(group, number)
        except OSError:
            continue
        alive.add(group)
    return alive


def main(folder: str) -> None:
    """Wait for fleetdeploy to end, and then stop its processes and remove its folder."""
    # A service manager signals every process at once, and this one must be the last to go.
    for number in (signal.SIGTERM, signal.SIGINT, signal.SIGHUP):
        signal.signal(number, signal.SIG_IGN)
    running: set[int] = set()
    for line in sys.stdin:
        if line.startswith("+"):
            running.add(int(line[1:]))
        else:
            running.discard(int(line[1:]))

    running = _signal(running, signal.SIGTERM)
    deadline = time.monotonic() + _PATIENCE
    while running and time.monotonic() < deadline:
        time.sleep(0.05)
        running = _signal(running, 0)
    _signal(running, signal.SIGKILL)
    shutil.rmtree(folder, ignore_errors=True)


if __name__ == "__main__":
    main(sys.argv[1])
