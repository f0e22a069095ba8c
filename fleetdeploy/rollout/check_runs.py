"""Decides when a wave's checks run, and which targets their results fail."""

from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from datetime import datetime, timedelta

from fleetdeploy.history.proof import Proof
from fleetdeploy.model import events as ev
from fleetdeploy.model.errors import Failure
from fleetdeploy.model.reasons import Reason
from fleetdeploy.model.rollout import CheckPlan, CheckReading, Result
from fleetdeploy.rollout.pacing import CancelChecks, Checked, Effect, RunCheck
from fleetdeploy.rollout.queues import earliest

# A few runs may have no result: a new pod has no metrics until it is scraped, and a monitoring
# system can be briefly unavailable.
_UNKNOWNS_IN_A_ROW = 3
_HINTS = {
    Result.FAIL: "Fix what the check found, or the check itself, and run again.",
    Result.UNKNOWN: "Make the check answer, and run again. No later wave opens until it passes.",
}


class CheckRuns:
    """Schedules a wave's checks, and collects their results.

    A check passes only in its final run, at the end of the soak. An earlier run can only fail it.
    """

    def __init__(
        self,
        wave: str,
        checks: Sequence[CheckPlan],
        lacking: Mapping[str, Proof],
        now: datetime,
        do: Callable[[Effect], None],
    ) -> None:
        """`lacking` has what each healthy target has yet to pass. The caller keeps it current."""
        self._wave = wave
        self._lacking = lacking
        self._do = do
        self._checks = checks
        self._due = {
            check.name: now + timedelta(seconds=check.every)
            for check in checks
            if check.every and self._judged(check)
        }
        self._running: set[RunCheck] = set()
        self._busy: Counter[str] = Counter()
        self._last_begun = False
        self._unknowns: Counter[tuple[str, str]] = Counter()
        self._failures: dict[str, Failure] = {}

    @property
    def next_due(self) -> datetime | None:
        """When the next repeated check is to run."""
        idle = (at for name, at in self._due.items() if not self._busy[name])
        return None if self._last_begun else earliest(idle)

    def start_due(self, now: datetime) -> None:
        """Start the repeated checks that are due, except those that are still running."""
        due = {name for name, at in self._due.items() if at <= now and not self._busy[name]}
        if not due or self._failures:
            return
        for check in self._checks:
            if check.name in due and check.every:
                self._due[check.name] = now + timedelta(seconds=check.every)
                self._start(check)

    def pass_at_end(self, now: datetime) -> bool:
        """Start the final runs once no check is running, and tell whether all have passed."""
        if not (self._last_begun or self._running or self._failures):
            self._last_begun = True
            if any(map(self._judged, self._checks)):
                self._do(ev.WaveChecking(self._wave, at=now))
            for check in self._checks:
                self._start(check)
        return not (self._running or self._failures)

    def hear(self, checked: Checked, now: datetime) -> None:
        """Take in the result of one run."""
        if checked.run not in self._running:
            return
        check, reading = checked.run.check, checked.reading
        self._running.remove(checked.run)
        self._busy[check.name] -= 1
        self._do(ev.CheckFinished(self._wave, check.name, check.targets[0], reading, at=now))
        key = check.name, check.targets[0]
        self._unknowns[key] = self._unknowns[key] + 1 if reading.result is Result.UNKNOWN else 0
        tolerated = 0 if self._last_begun else _UNKNOWNS_IN_A_ROW - 1
        if reading.result is Result.FAIL or self._unknowns[key] > tolerated:
            failure = _failure(check, reading)
            for target in checked.run.judged:
                if not self._has_failed(target):
                    self._failures[target] = failure

    def verdict(self, *, at_once: bool) -> dict[str, Failure]:
        """Return the targets that did not pass, each with its failure.

        Unless `at_once` is set, the result is empty while a running check could fail another
        target.
        """
        if at_once or not self._failures:
            return self._failures
        undecided = any(not self._has_failed(t) for run in self._running for t in run.judged)
        return {} if undecided else self._failures

    def cancel(self) -> None:
        """Cancel the runs that are under way."""
        if self._running:
            self._do(CancelChecks())

    def _judged(self, check: CheckPlan) -> list[str]:
        """Return a check's healthy targets whose revision has yet to pass it."""
        lacking = self._lacking
        return [t for t in check.targets if t in lacking and check.identity in lacking[t].checks]

    def _has_failed(self, target: str) -> bool:
        return target in self._failures and self._failures[target].reason is Reason.CHECK_FAILED

    def _start(self, check: CheckPlan) -> None:
        if judged := self._judged(check):
            run = RunCheck(check, tuple(judged))
            self._running.add(run)
            self._busy[check.name] += 1
            self._do(run)


def _failure(check: CheckPlan, reading: CheckReading) -> Failure:
    failed = reading.result is Result.FAIL
    return Failure(
        Reason.CHECK_FAILED if failed else Reason.CHECK_UNKNOWN,
        f"check {check.name} {'failed' if failed else 'has no result'}: {reading.message}",
        _HINTS[reading.result],
        evidence=(f"{check.kind}: {check.description}", *reading.evidence),
    )
