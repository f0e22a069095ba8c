"""The faults, and the seeded choice of when one strikes."""

import json
import random
import time
from contextlib import suppress
from dataclasses import dataclass

import psutil

KILL, KILL_ALL, RESTART = FAULTS = (
    "fleetdeploy killed",
    "killed with its children",
    "API server restarted",
)

# A target sends five of these, from its lock to its end. The last fifth is left out of the
# choice, so that the rollout cannot finish before the blow lands.
_PROGRESS = ("TargetStepped", "TargetOutput", "TargetFinished")
_USABLE_PER_TARGET = 4


@dataclass(frozen=True)
class Strike:
    seed: int
    fault: str
    helm: int
    hook: str
    after_events: int
    delay: float
    outage: float

    @classmethod
    def from_seed(cls, seed, targets):
        """Any six seeds in a row meet each fault with each Helm."""
        chance = random.Random(seed)
        return cls(
            seed,
            FAULTS[seed % 3],
            helm=3 + seed % 2,
            hook=chance.choice(["pre", "post"]),
            after_events=chance.randint(1, targets * _USABLE_PER_TARGET),
            delay=chance.uniform(0, 0.5),
            outage=chance.uniform(0, 5),
        )

    def land(self, process, lab, cluster):
        """Returns whether the rollout was under way at that moment."""
        while process.poll() is None and len(events(process, *_PROGRESS)) < self.after_events:
            time.sleep(0.05)
        time.sleep(self.delay)
        if process.poll() is not None or events(process, "WaveFinished"):
            return False
        if self.fault == RESTART:
            with lab.api_server_down(cluster):
                time.sleep(self.outage)
        elif self.fault == KILL_ALL:
            kill_family(psutil.Process(process.pid))
        else:
            process.kill()
        return True


def events(process, *kinds):
    """Those that a run with `-o jsonl` has written in full so far."""
    starts = tuple(f'{{"event":"{kind}"' for kind in kinds)
    lines = process.output().splitlines(keepends=True)
    return [json.loads(line) for line in lines if line.startswith(starts) and line.endswith("}\n")]


def kill_family(parent):
    # Stopped first so that it starts no other, and killed last so that its janitor never acts.
    parent.suspend()
    for process in (*parent.children(recursive=True), parent):
        with suppress(psutil.NoSuchProcess):
            process.kill()
