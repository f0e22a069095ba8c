"""Takes a wave that has rolled out through its soak and its checks, and records the pass.

A check passes only in its final run, at the end of the soak. An earlier run can only fail it.
"""

from collections import Counter
from collections.abc import Callable
from datetime import datetime, timedelta

from fleetdeploy.history import proof
from fleetdeploy.history.proof import Proof
from fleetdeploy.model import events as ev
from fleetdeploy.model.errors import Failure
from fleetdeploy.model.plan import WavePlan
from fleetdeploy.model.reasons import Reason
from fleetdeploy.model.rollout import CheckPlan, CheckReading, Result
from fleetdeploy.rollout import pacing as p

# A soak is extended if more than this many seconds of it went unwatched.
_UNWATCHED_TOLERATED = 1
_SHORTEST_EXTENSION_SECONDS = 5
# A few runs in a row may have no result: a new pod has no metrics until it is scraped, and a
# monitoring system can be briefly unavailable.
_UNKNOWNS_TOLERATED = 2
_HINTS = {
    Result.FAIL: "Fix what the check found, or the check itself, and run again.",
    Result.UNKNOWN: "Make the check answer, and run again. No later wave opens until it passes.",
}


class Proving:
    """Times one wave's soak and checks, collects their results, and has the pass recorded."""

    def __init__(self, plan: WavePlan, do: Callable[[p.Effect], None]) -> None:
        self.left_to_pass: dict[str, Proof] = {}
        """What each healthy target has yet to pass. A target that is not healthy is left out."""
        self.soak_until: datetime | None = None
        self.under_way = self.recording = False
        self._plan = plan
        self._do = do
        self._shown = False
        """Whether the output has shown the wave's soak and checks, or an earlier pass."""
        self._final_runs_begun = False
        self._due: dict[str, datetime] = {}
        """When each check with `every` is to run next, by its name."""
        self._running: dict[str, set[p.RunCheck]] = {}
        self._unknowns: Counter[tuple[str, str]] = Counter()
        self._failures: dict[str, Failure] = {}

    @property
    def owes_checks(self) -> bool:
        """Whether any healthy target has a check left to pass."""
        return any(lacking.checks for lacking in self.left_to_pass.values())

    @property
    def has_nothing_to_check(self) -> bool:
        """Whether the wave has checks, but no healthy target for them to judge.

        Such a wave must not pass. Otherwise a rerun in which the checked targets are all blocked or
        unhealthy would bypass the checks.
        """
        judged = self._plan.checks_by_target.keys()
        return bool(self._plan.checks) and judged.isdisjoint(self.left_to_pass.keys())

    @property
    def alarms(self) -> list[datetime | None]:
        """When the soak ends, and when each check that is not running is due."""
        return [self.soak_until, *(self._due[name] for name in self._due.keys() - self._running)]

    def has_proven(self, target: str) -> bool:
        """Tell whether a target is healthy, and has passed all that the wave asks."""
        return target in self.left_to_pass and not self.left_to_pass[target]

    def admit(self, target: str, passed: Proof) -> None:
        """Add a healthy target. `passed` is what its revision has passed already."""
        self.left_to_pass[target] = proof.required(self._plan, target) - passed

    def dismiss(self, target: str) -> None:
        """Remove a target that no longer counts as healthy."""
        self.left_to_pass.pop(target, None)

    def advance(self, now: datetime, *, stopped: bool) -> bool:
        """Move on to the next phase if that is due, and tell whether the wave has passed."""
        if self.recording:
            return False
        # A soak that has begun goes on even if the targets that needed it have failed since.
        keeps_soaking = self._soaks_at(now) and self.left_to_pass and not stopped
        has_work_left = any(self.left_to_pass.values())
        if not (keeps_soaking or has_work_left):
            self.end()
            self._show_earlier_pass()
            return not self.has_nothing_to_check
        if stopped:
            return False
        if not self.under_way:
            self._begin(now)
        if self._soaks_at(now):
            self._start_due_checks(now)
        else:
            self._finish()
        return False

    def extend_soak(self, watched: float, now: datetime) -> None:
        """Extend a soak that is due to end, if it was watched for only `watched` seconds."""
        missing = self._plan.soak - watched
        if self.soak_until and now >= self.soak_until and missing > _UNWATCHED_TOLERATED:
            self._soak(max(missing, _SHORTEST_EXTENSION_SECONDS), now)

    def hear(self, run: p.RunCheck, reading: CheckReading) -> None:
        """Take in the result of one run of a check, unless that run has been cancelled."""
        check = run.check
        if run not in self._running.get(check.name, ()):
            return
        self._running[check.name].remove(run)
        if not self._running[check.name]:
            del self._running[check.name]
        self._do(ev.CheckFinished(self._plan.name, check.name, check.variant, reading))
        key = check.name, check.variant
        self._unknowns[key] = self._unknowns[key] + 1 if reading.result is Result.UNKNOWN else 0
        tolerated = 0 if self._final_runs_begun else _UNKNOWNS_TOLERATED
        if reading.result is Result.FAIL or self._unknowns[key] > tolerated:
            self._failures |= dict.fromkeys(self._undecided(run), _failure(check, reading))

    def verdict(self, *, at_once: bool) -> dict[str, Failure]:
        """Return the targets that did not pass their checks, and end the soak if there are any.

        Unless `at_once` is set, this waits while a running check could fail another target.
        """
        failures = self._failures
        running = (run for runs in self._running.values() for run in runs)
        if not failures or (not at_once and any(map(self._undecided, running))):
            return {}
        self.end()
        return failures

    def cut_short(self) -> None:
        """End a soak or checks that are under way, and say that they will start afresh."""
        if self.under_way:
            wave = f"wave {self._plan.name}"
            what = f"the soak of {wave} was" if self.soak_until else f"the checks of {wave} were"
            self.end()
            self._do(ev.Notice(f"{what} cut short, and will start afresh", "info"))

    def end(self) -> None:
        """Stop the soak, cancel the checks, and forget their results."""
        self._end_soak()
        if self._running:
            self._do(p.CancelChecks())
        self.under_way = self._final_runs_begun = False
        self._running, self._failures, self._unknowns = {}, {}, Counter()

    def _begin(self, now: datetime) -> None:
        self.under_way = self._shown = True
        for check in self._plan.checks:
            if check.every and self._judged(check):
                self._due[check.name] = now + timedelta(seconds=check.every)
        # A check with `every` must pass throughout a soak, so it needs a soak even if the targets
        # have soaked before.
        if self._due or any(lacking.soak for lacking in self.left_to_pass.values()):
            self._soak(self._plan.soak, now)
            self._do(p.WatchSoak(tuple(self.left_to_pass)))

    def _start_due_checks(self, now: datetime) -> None:
        due = {name for name in self._due.keys() - self._running if self._due[name] <= now}
        if not due or self._failures:
            return
        for check in self._plan.checks:
            if check.name in due and check.every:
                self._due[check.name] = now + timedelta(seconds=check.every)
                self._start(check)

    def _finish(self) -> None:
        """Start the final runs once no check is running, and record the pass once all have."""
        self._end_soak()
        if not (self._final_runs_begun or self._running or self._failures):
            self._final_runs_begun = True
            if any(map(self._judged, self._plan.checks)):
                self._do(ev.WaveChecking(self._plan.name))
            for check in self._plan.checks:
                self._start(check)
        if not (self._running or self._failures):
            self.end()
            self.recording = True
            self._do(p.RecordProof(tuple(t for t, lacking in self.left_to_pass.items() if lacking)))
            self.left_to_pass = dict.fromkeys(self.left_to_pass, Proof())

    def _soaks_at(self, now: datetime) -> bool:
        return self.soak_until is not None and now < self.soak_until

    def _soak(self, seconds: float, now: datetime) -> None:
        self.soak_until = now + timedelta(seconds=seconds)
        self._do(ev.WaveSoaking(self._plan.name, self.soak_until))

    def _end_soak(self) -> None:
        if self.soak_until:
            self.soak_until, self._due = None, {}
            self._do(p.EndSoakWatch())

    def _start(self, check: CheckPlan) -> None:
        if judged := self._judged(check):
            run = p.RunCheck(check, tuple(judged))
            self._running.setdefault(check.name, set()).add(run)
            self._do(run)

    def _judged(self, check: CheckPlan) -> list[str]:
        """Return a check's healthy targets whose revision has yet to pass it."""
        left = self.left_to_pass
        return [t for t in check.targets if t in left and check.identity in left[t].checks]

    def _undecided(self, run: p.RunCheck) -> list[str]:
        """Return a run's targets that no check has failed. An unknown result decides nothing."""
        failed = self._failures
        return [t for t in run.judged if t not in failed or failed[t].reason != Reason.CHECK_FAILED]

    def _show_earlier_pass(self) -> None:
        """Say that the wave passed in an earlier run, so that it does not look skipped."""
        asked = proof.of_wave(self._plan, self._plan.checks)
        if asked and self.left_to_pass and not (self._shown or self.has_nothing_to_check):
            self._shown = True
            who, what = f"the selected targets of wave {self._plan.name}", " and ".join(asked.parts)
            self._do(ev.Notice(f"{who} passed its {what} in an earlier run", "info"))


def _failure(check: CheckPlan, reading: CheckReading) -> Failure:
    failed = reading.result is Result.FAIL
    return Failure(
        Reason.CHECK_FAILED if failed else Reason.CHECK_UNKNOWN,
        f"check {check.name} {'failed' if failed else 'has no result'}: {reading.message}",
        _HINTS[reading.result],
        evidence=(f"{check.kind}: {check.description}", *reading.evidence),
    )
