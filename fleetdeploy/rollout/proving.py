"""Takes a wave that has rolled out through its soak and its checks, and records the pass."""

from collections.abc import Callable
from datetime import datetime, timedelta

from fleetdeploy.history import proof
from fleetdeploy.history.proof import Proof
from fleetdeploy.model import events as ev
from fleetdeploy.model.errors import Failure
from fleetdeploy.model.plan import WavePlan
from fleetdeploy.rollout.check_runs import CheckRuns
from fleetdeploy.rollout.pacing import Checked, Effect, EndSoakWatch, RecordProof, WatchSoak
from fleetdeploy.rollout.queues import earliest

# A soak is extended if more than this many seconds of it went unwatched.
_UNSEEN_TOLERATED = 1
# In seconds.
_SHORTEST_EXTENSION = 5


class Proving:
    """Takes one wave through its soak and its checks, and has the pass recorded."""

    def __init__(self, plan: WavePlan, do: Callable[[Effect], None]) -> None:
        self.healthy: dict[str, Proof] = {}
        """The wave's healthy targets, each with what it has yet to pass."""
        self.soak_until: datetime | None = None
        self.recording = False
        self.has_checks = bool(plan.checks)
        self._plan = plan
        self._do = do
        self._runs: CheckRuns | None = None
        self._shown = False
        """Whether the output has shown the wave's soak and checks, or an earlier pass."""

    @property
    def under_way(self) -> bool:
        """Whether the soak or the checks have begun and not ended."""
        return self._runs is not None

    @property
    def owes_checks(self) -> bool:
        """Whether any healthy target has a check left to pass."""
        return any(lacking.checks for lacking in self.healthy.values())

    @property
    def has_nothing_to_check(self) -> bool:
        """Whether the wave has checks, but no healthy target for them to judge.

        Such a wave must not pass. Otherwise a rerun in which the checked targets are all blocked or
        unhealthy would bypass the checks.
        """
        return self.has_checks and self.healthy.keys().isdisjoint(
            self._plan.checks_by_target.keys()
        )

    def wake_at(self, now: datetime) -> datetime | None:
        """Return when the soak ends or a check is due, whichever is next."""
        due = self.soak_until, self._runs.next_due if self._runs else None
        return earliest(moment for moment in due if moment and moment > now)

    def has_proven(self, target: str) -> bool:
        """Tell whether a target is healthy, and has passed all that the wave asks."""
        return target in self.healthy and not self.healthy[target]

    def admit(self, target: str, passed: Proof) -> None:
        """Add a healthy target. `passed` is what its revision has passed already."""
        self.healthy[target] = proof.required(self._plan, target) - passed

    def passes(self, now: datetime, *, stopped: bool) -> bool:
        """Move on to the next phase if that is due, and tell whether the wave has passed."""
        if self.recording:
            return False
        soaking = self.soak_until is not None and now < self.soak_until
        # A soak that has begun goes on even if the targets that needed it have failed since.
        keeps_soaking = soaking and self.healthy and not stopped
        if not (keeps_soaking or any(self.healthy.values())):
            self.end()
            self._show_earlier_pass(now)
            return not self.has_nothing_to_check
        if stopped:
            return False
        runs = self._runs or self._begin(now)
        if self.soak_until and now < self.soak_until:
            runs.start_due(now)
            return False
        self._end_soak()
        if runs.pass_at_end(now):
            self._record()
        return False

    def make_up_soak(self, seen: float, now: datetime) -> None:
        """Extend a soak that is about to end if it was watched for only `seen` seconds in all."""
        missing = self._plan.soak - seen
        if self.soak_until and now >= self.soak_until and missing > _UNSEEN_TOLERATED:
            self._soak(max(missing, _SHORTEST_EXTENSION), now)

    def hear(self, checked: Checked, now: datetime) -> None:
        """Take in the result of a check, unless the checks have been ended."""
        if self._runs:
            self._runs.hear(checked, now)

    def verdict(self, *, at_once: bool) -> dict[str, Failure]:
        """Return the targets that did not pass their checks, and end the soak if there are any."""
        failures = self._runs.verdict(at_once=at_once) if self._runs else {}
        if failures:
            self.end()
        return failures

    def cut_short(self, now: datetime) -> None:
        """End a soak or checks that are under way, and say that they will start afresh."""
        if self.under_way:
            wave = f"wave {self._plan.name}"
            what = f"the soak of {wave} was" if self.soak_until else f"the checks of {wave} were"
            self.end()
            self._do(ev.Notice(f"{what} cut short, and will start afresh", "info", at=now))

    def end(self) -> None:
        """Stop the soak and cancel the checks."""
        self._end_soak()
        if self._runs:
            self._runs.cancel()
            self._runs = None

    def _show_earlier_pass(self, now: datetime) -> None:
        """Say that the wave passed in an earlier run, so that it does not look skipped."""
        asked = ["soak"] if self._plan.soak else []
        if self.has_checks:
            asked.append("checks")
        if asked and self.healthy and not (self._shown or self.has_nothing_to_check):
            self._shown = True
            who = f"the selected targets of wave {self._plan.name}"
            message = f"{who} passed its {' and '.join(asked)} in an earlier run"
            self._do(ev.Notice(message, "info", at=now))

    def _begin(self, now: datetime) -> CheckRuns:
        self._shown = True
        self._runs = CheckRuns(self._plan.name, self._plan.checks, self.healthy, now, self._do)
        # A check with `every` must pass throughout a soak, so it needs a soak even if the targets
        # have soaked before.
        if self._runs.next_due or any(lacking.soak for lacking in self.healthy.values()):
            self._soak(self._plan.soak, now)
            self._do(WatchSoak(tuple(self.healthy)))
        return self._runs

    def _soak(self, seconds: float, now: datetime) -> None:
        self.soak_until = now + timedelta(seconds=seconds)
        self._do(ev.WaveSoaking(self._plan.name, self.soak_until, at=now))

    def _end_soak(self) -> None:
        if self.soak_until:
            self.soak_until = None
            self._do(EndSoakWatch())

    def _record(self) -> None:
        self.end()
        self.recording = True
        self._do(RecordProof(tuple(target for target, lacks in self.healthy.items() if lacks)))
        self.healthy.update(dict.fromkeys(self.healthy, Proof()))
