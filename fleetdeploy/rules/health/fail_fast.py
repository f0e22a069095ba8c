"""When to stop waiting for a target, and when to stop trusting one. Times are in seconds."""

from collections.abc import Sequence

from fleetdeploy.model.reasons import Reason
from fleetdeploy.rules.health.findings import CRASHES, Finding

_NEVER_A_BLIP = (Reason.MISSING, Reason.TERMINATING, Reason.MISSING_CONFIG)


class StartupGrace:
    """Gives up at once on what cannot heal, and after `grace` on a back-off."""

    def __init__(self, grace: float, *, changed: bool) -> None:
        self._grace = grace
        # The change just made may be the cure, so it earns an old back-off a whole new grace.
        self._changed = changed
        self._since: dict[tuple[str, str], float] = {}
        self._excused: dict[tuple[str, str], str] = {}

    def exhausted_by(self, findings: Sequence[Finding], now: float) -> Finding | None:
        early = any(each.unstarted for each in findings)
        hopeless = [each for each in findings if each.final or self._overdue(each, now, early)]
        return hopeless[0] if hopeless else None

    def _overdue(self, finding: Finding, now: float, early: bool) -> bool:
        back_off = finding.back_off
        if back_off is None:
            return False
        # Never forgotten, as a crash loop looks well for a moment at each restart.
        key = (back_off.pod, back_off.container)
        if finding.failure.reason is Reason.CRASH_LOOP and finding.log:
            if early:
                # It may need the workload that has yet to start, such as its database.
                self._since[key], self._excused[key] = now, finding.log.run
            if self._excused.get(key) == finding.log.run:
                return False
        since = self._since.setdefault(key, now if self._changed else now - back_off.age)
        return not back_off.retrying and now - since >= self._grace


class SoakGrace:
    """For a soak. Scaling up or replacing a pod passes within `grace`; real trouble gets none."""

    def __init__(self, grace: float) -> None:
        self._grace = grace
        self._since: float | None = None
        self._certain_since: float | None = None

    def exhausted_by(self, findings: Sequence[Finding], now: float) -> Finding | None:
        guesses = [each for each in findings if each.failure.uncertain]
        if len(guesses) == len(findings):
            self._certain_since = None
        elif self._certain_since is None:
            self._certain_since = now
        if not findings:
            self._since = None
            return None
        if self._since is None:
            self._since = now
        for finding in findings:
            looping = finding.back_off is not None and not finding.back_off.retrying
            reason = finding.failure.reason
            if finding.final or (looping and reason in CRASHES) or reason in _NEVER_A_BLIP:
                return finding
        if now - self._since < self._grace:
            return None
        # A guess never undoes, so the time that it took is not held against a passing gap.
        lasting = self._certain_since is not None and now - self._certain_since >= self._grace
        return findings[0] if lasting or not guesses else guesses[0]
