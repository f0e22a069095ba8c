"""A round: one upgrade and one install, a fault in the middle, and a look at the cluster.

Only a run that was killed gets a rerun. Any other must reach the right end by itself. Each round
has namespaces and a proxy of its own, so that many can wait out their faults at once.
"""

import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import nullcontext, suppress
from dataclasses import dataclass, field
from subprocess import TimeoutExpired

from fleetdeploy.lab import temporary_lab
from tests.faults.chart import RELEASE, Snapshot, rolled_out, write_chart
from tests.faults.strikes import KILL, KILL_ALL, RESTART, TAKEOVER, Strike, events
from tests.support.api import Cluster
from tests.support.cli import Fleet
from tests.support.leftovers import leftovers_in
from tests.support.proxy import FaultProxy
from tests.support.waiting import eventually

_PATIENCE = 900


@dataclass
class Round:
    strike: Strike
    problems: list = field(default_factory=list)

    def __str__(self):
        strike = self.strike
        head = f"seed {strike.seed}: {strike.fault}, Helm {strike.helm}, {strike.hook} hook"
        head += ", bad upgrade: " if strike.bad else ": "
        return head + "\n  ".join(["FAILED", *self.problems] if self.problems else ["right"])


def play(seeds, at_once, folder, tell=lambda _: None):
    """Returns a Round per seed. Each run's output stays in `folder`."""
    chart = write_chart(folder / "chart")
    strikes = [Strike.from_seed(seed) for seed in seeds]
    restarts = any(strike.fault == RESTART for strike in strikes)
    one_restart = threading.Lock()

    def play_one(strike):
        alone, played = strike.fault == RESTART, Round(strike)
        cluster = Cluster(lab, "restarted" if alone else "steady")
        with one_restart if alone else nullcontext():
            try:
                played.problems += _Play(cluster, chart, folder, strike).problems()
            except (AssertionError, TimeoutExpired) as error:
                played.problems.append(f"stuck: {error}")
        tell(played)
        return played

    clusters = ["steady", *["restarted"] * restarts]
    with temporary_lab(clusters) as lab, ThreadPoolExecutor(at_once) as pool:
        return list(pool.map(play_one, strikes))


class _Play:
    def __init__(self, cluster, chart, folder, strike):
        self._cluster, self._chart, self._strike = cluster, chart, strike
        self._prefix = f"s{strike.seed}"
        self._old, self._new = self._namespaces = (f"{self._prefix}-old", f"{self._prefix}-new")
        self._folder = folder / f"seed-{strike.seed}"
        (self._folder / "tmp").mkdir(parents=True)
        self._fleet = Fleet(self._folder, self._folder, strike.helm)

    def problems(self):
        self._install_old()
        before = self._look().identities(self._old)
        try:
            yield from self._strike_a_run()
        finally:
            for process in self._fleet.started:
                process.end()
        if lost := before - self._look().identities(self._old):
            yield f"lost {sorted(lost)}"
        yield from _leftovers(self._folder / "tmp")

    def _install_old(self):
        values = f"--set=prefix={self._prefix},edition=first"
        args = (RELEASE, self._chart, "-n", self._old, values, "--create-namespace", "--no-hooks")
        self._cluster.helm("install", *args, major=self._strike.helm)
        eventually(lambda: rolled_out(self._cluster.get("Deployment", "web", self._old)), _PATIENCE)

    def _strike_a_run(self):
        strike = self._strike
        with FaultProxy(self._cluster.lab, self._cluster.name) as proxy:
            due = strike.aim(proxy)
            run = self._start("second", proxy.kubeconfig(self._folder / "config"))
            while not due.wait(0.5):
                if run.poll() is not None:
                    yield f"the run had ended before the fault: exit {run.returncode}"
                    return
            strike.land(run, proxy, lambda: self._start("third").wait(_PATIENCE))
            run.wait(_PATIENCE)
        if strike.fault == TAKEOVER:
            yield from self._judge_takeover(run, self._fleet.started[-1])
            return
        if strike.fault in (KILL, KILL_ALL):
            yield from self._untruths(run, self._look())
            run = self._start("second")
            run.wait(_PATIENCE)
        yield from self._judge(run)

    def _judge(self, run):
        snapshot, outcomes, bad = self._look(), _outcomes(run), self._strike.bad
        yield from self._untruths(run, snapshot)
        if run.returncode != int(bad):
            yield f"exit {run.returncode}"
        for namespace in self._namespaces:
            outcome = outcomes.get(namespace, {})
            undone = bad and namespace == self._old
            if outcome.get("state") not in (["rolled-back"] if undone else _SUCCESS):
                yield f"{namespace} ends as {outcome}"

    def _untruths(self, run, snapshot):
        for namespace, outcome in _outcomes(run).items():
            state = outcome["state"]
            edition = "second" if state in _SUCCESS else "first"
            if state in (*_SUCCESS, "rolled-back"):
                for shortfall in snapshot.shortfalls(namespace, edition, outcome["revision"]):
                    yield f"calls {namespace} {state}, but {shortfall}"
        for event in events(run, "TargetStepped"):
            deserved = self._strike.bad and event["target"].endswith(self._old)
            if event["step"] in ("undoing", "removing") and not deserved:
                yield f"began {event['step']} {event['target']}"

    def _judge_takeover(self, woken, other):
        """The woken run has lost its lock, or finds that the other has come since its plan."""
        snapshot, theirs = self._look(), _outcomes(other)
        if other.returncode:
            yield f"the other run: exit {other.returncode}: {theirs}"
            return
        for namespace in self._namespaces:
            outcome = _outcomes(woken).get(namespace, {})
            editions = {r["version"]: r["config"]["edition"] for r in snapshot.revisions(namespace)}
            last = ("third", theirs[namespace]["revision"])
            if outcome.get("state") == "deployed":
                if editions.get(outcome["revision"]) != "second":
                    yield f"calls {namespace} deployed, but its revisions are {editions}"
                last = max(last, ("second", outcome["revision"]), key=lambda each: each[1])
            elif (outcome.get("failure") or {}).get("reason") not in ("LockLost", "ChangedSince"):
                yield f"{namespace} ends as {outcome}"
            yield from (f"{namespace}: {each}" for each in snapshot.shortfalls(namespace, *last))

    def _start(self, edition, kubeconfig=None):
        image = "Not An Image" if self._strike.bad else "web:2"
        namespaces = [{"name": self._old, "values": {"image": image}}, self._new]
        inventory = {
            "name": self._prefix,
            "chart": self._chart,
            "values": {"prefix": self._prefix, "edition": edition, "hook": self._strike.hook},
            "clusters": [{"name": self._cluster.name, "namespaces": namespaces}],
        }
        self._fleet.write(inventory, f"{edition}.yaml")
        env = {
            "KUBECONFIG": kubeconfig or self._cluster.lab.kubeconfig,
            "TMPDIR": self._folder / "tmp",
            "FLEETDEPLOY_STATE_DIR": self._folder / f"state-{edition}",
        }
        return self._fleet.start("run", "-o", "jsonl", env=env)

    def _look(self):
        return Snapshot(self._cluster, self._prefix, self._namespaces)


_SUCCESS = ("deployed", "unchanged")


def _outcomes(process):
    outcomes = (event["outcome"] for event in events(process, "TargetFinished"))
    return {outcome["target"].partition("/")[2]: outcome for outcome in outcomes}


def _leftovers(temporary):
    with suppress(AssertionError):
        eventually(lambda: not leftovers_in(temporary))
    return [f"left behind: {each}" for each in leftovers_in(temporary)]
