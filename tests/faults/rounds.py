"""A round: a rollout, a fault in the middle of it, one plain rerun, and a look at the clusters.

Rounds overlap in lanes, since each spends half a minute waiting for a dead run's locks. A lane
has a cluster of its own, whose API server it may restart, and shares one that stays up. Each round
installs ten targets, and upgrades the ten that the lane's round before it installed.
"""

import queue
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass, field

import psutil

from fleetdeploy.lab import temporary_lab
from tests.faults.chart import Snapshot, write_chart
from tests.faults.strikes import RESTART, Strike, events
from tests.support.api import Cluster
from tests.support.cli import Fleet
from tests.support.waiting import eventually

TARGETS = 20
_STEADY = "steady"
_PATIENCE = 900
# With more, the lanes' Helm processes can starve the lab on two cores until locks are lost.
_PARALLEL = 4


@dataclass
class Round:
    strike: Strike
    finished: int = 0
    """Targets that the faulted run reported as deployed."""
    pending: int = 0
    """Releases that were pending when it had ended."""
    problems: list = field(default_factory=list)

    def __str__(self):
        strike = self.strike
        head = (
            f"seed {strike.seed}: {strike.fault}, Helm {strike.helm}, {strike.hook} hook, "
            f"{self.finished} deployed, {self.pending} pending: "
        )
        return head + "\n  ".join(["FAILED", *self.problems] if self.problems else ["converged"])


def play(seeds, lanes, folder, tell=lambda _: None):
    """Returns a Round per seed. Each run's output stays in `folder`."""
    names = [f"lane-{number}" for number in range(lanes)]
    chart = write_chart(folder / "chart")
    free = queue.SimpleQueue()

    def play_one(seed):
        lane = free.get()
        try:
            tell(played := lane.play(Strike.from_seed(seed, TARGETS)))
            return played
        finally:
            free.put(lane)

    with temporary_lab([_STEADY, *names]) as lab, ThreadPoolExecutor(lanes) as pool:
        for name in names:
            free.put(_Lane(lab, name, chart, folder))
        return list(pool.map(play_one, seeds))


class _Lane:
    def __init__(self, lab, name, chart, folder):
        self._lab, self._name, self._chart, self._folder = lab, name, chart, folder
        self._clusters = [Cluster(lab, _STEADY), Cluster(lab, name)]
        self._installed = []

    def play(self, strike):
        played = Round(strike)
        folder = self._folder / f"seed-{strike.seed}"
        (folder / "tmp").mkdir(parents=True)
        fleet = Fleet(folder, folder, strike.helm)
        fresh = self._name_targets(f"s{strike.seed}")
        old = self._installed or self._name_targets(f"s{strike.seed}-old")
        try:
            if not self._installed:
                played.problems += self._prepare(fleet, old, strike)
            if not played.problems:
                self._write(fleet, old + fresh, f"seed-{strike.seed}", strike.hook)
                played.problems += self._fault_and_rerun(fleet, played, old + fresh)
                played.problems += _leftovers(folder / "tmp")
        finally:
            for process in fleet.started:
                process.end()
        self._installed = [] if played.problems else fresh
        return played

    def _prepare(self, fleet, targets, strike):
        self._write(fleet, targets, "first", strike.hook)
        if (result := self._start(fleet).finish(_PATIENCE)).code:
            yield f"first install, before any fault: exit {result.code}: {result.stderr[-500:]}"

    def _fault_and_rerun(self, fleet, played, targets):
        strike, before = played.strike, self._look()
        edition = f"seed-{strike.seed}"

        faulted = self._start(fleet)
        if not strike.land(faulted, self._lab, self._name):
            yield "the run had ended before the fault"
        faulted.finish(_PATIENCE)
        between = self._look()
        claimed = {t: o for t, o in _outcomes(faulted).items() if o["state"] == "deployed"}
        played.finished = len(claimed)
        played.pending = sum("pending" in "".join(between.statuses(t)) for t in targets)
        yield from _untruths("faulted run", faulted, between, edition, ("unknown", "skipped"))
        if strike.fault == RESTART and faulted.returncode != (len(claimed) < len(targets)):
            yield f"faulted run: exit {faulted.returncode} with {len(claimed)} deployed"

        rerun = self._start(fleet)
        if code := rerun.finish(_PATIENCE).code:
            yield f"rerun: exit {code}"
        after, outcomes = self._look(), _outcomes(rerun)
        yield from _untruths("rerun", rerun, after, edition)
        for target in targets:
            if target not in outcomes:
                yield f"rerun: says nothing of {target}"
            elif target in claimed and outcomes[target]["state"] != "unchanged":
                yield f"rerun: did not leave {target} alone"
            if lost := before.identities(target) - after.identities(target):
                yield f"{target} lost {sorted(lost)}"

    def _name_targets(self, prefix):
        numbers = range(TARGETS // 2)
        return [f"{self._clusters[number % 2].name}/{prefix}-{number}" for number in numbers]

    def _write(self, fleet, targets, edition, hook):
        places = [target.split("/") for target in targets]
        clusters = [
            {"name": name, "namespaces": [space for cluster, space in places if cluster == name]}
            for name in (_STEADY, self._name)
        ]
        fleet.write(
            {
                "name": self._name,
                "chart": self._chart,
                "values": {"lane": self._name, "edition": edition, "hook": hook},
                "rollout": {"parallel": _PARALLEL},
                "clusters": clusters,
            }
        )

    def _start(self, fleet):
        env = {
            "KUBECONFIG": self._lab.kubeconfig,
            "TMPDIR": fleet.folder / "tmp",
            "FLEETDEPLOY_STATE_DIR": fleet.folder / "state",
        }
        return fleet.start("run", "-o", "jsonl", env=env)

    def _look(self):
        return Snapshot(self._clusters, self._name)


def _outcomes(process):
    return {e["outcome"]["target"]: e["outcome"] for e in events(process, "TargetFinished")}


def _untruths(who, process, snapshot, edition, excused=()):
    """Nothing is wrong with the chart, so any verdict of failure is as false as a false success."""
    for target, outcome in _outcomes(process).items():
        state = outcome["state"]
        if state in ("deployed", "unchanged"):
            for shortfall in snapshot.shortfalls(target, edition, outcome["revision"]):
                yield f"{who}: calls {target} {state}, but {shortfall}"
        elif state not in excused:
            yield f"{who}: calls {target} {state}: {outcome['failure']}"
    for event in events(process, "TargetStepped"):
        if event["step"] in ("undoing", "removing"):
            yield f"{who}: began {event['step']} {event['target']}"


def _leftovers(temporary):
    def find():
        # Helm and the janitor both have the run's private folder on their command lines.
        commands = (" ".join(p.info["cmdline"] or ()) for p in psutil.process_iter(["cmdline"]))
        return [*temporary.iterdir(), *(line for line in commands if str(temporary) in line)]

    with suppress(AssertionError):
        eventually(lambda: not find(), timeout=15)
    return [f"left behind: {each}" for each in find()]
