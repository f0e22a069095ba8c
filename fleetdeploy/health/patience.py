"""Decides when to stop waiting for a target, short of its timeout. Times are in seconds."""

from collections.abc import Sequence, Set

from fleetdeploy.health.waits import Wait
from fleetdeploy.model.objects import ObjectRef
from fleetdeploy.model.reasons import Disposition, Reason

_FAILS_A_SOAK_AT_ONCE = (Reason.MISSING, Reason.TERMINATING, Reason.MISSING_CONFIG)


class StartupGrace:
    """Decides when a target that is not healthy yet has failed."""

    def __init__(
        self, grace: float, *, changed: bool, was_ready: Set[ObjectRef] = frozenset()
    ) -> None:
        self._grace = grace
        # A change that was just made may fix an old back-off, so the grace period then starts anew.
        self._changed = changed
        self._was_ready = was_ready
        self._since: dict[tuple[str, str], float] = {}
        self._excused: dict[tuple[str, str], str] = {}
        self._failed_since: dict[ObjectRef, float] = {}

    def exhausted_by(self, waits: Sequence[Wait], now: float) -> Wait | None:
        """Return the wait to give up on, if there is one.

        That is a final wait, or a back-off or a rule's `failed` that has lasted for `grace`.
        """
        # A rule's `failed` can hold for a long time while an object is first set up. So an object
        # that was not ready before gets the whole timeout.
        failing = {wait.ref for wait in waits if wait.failed_by_rule} & self._was_ready
        self._failed_since = {ref: self._failed_since.get(ref, now) for ref in failing}
        any_unstarted = any(wait.unstarted for wait in waits)
        hopeless = [wait for wait in waits if wait.final or self._overdue(wait, now, any_unstarted)]
        if not self._changed and all(wait.reason is Reason.FORBIDDEN for wait in waits):
            hopeless = list(waits)  # Nothing was written that could grant the right.
        return hopeless[0] if hopeless else None

    def _overdue(self, wait: Wait, now: float, any_unstarted: bool) -> bool:
        failed_since = self._failed_since.get(wait.ref)
        if failed_since is not None and now - failed_since >= self._grace:
            return True
        back_off = wait.back_off
        if back_off is None:
            return False
        # Keep the start time of a back-off, because a crash loop looks healthy at each restart.
        key = (back_off.pod, back_off.container)
        if wait.reason is Reason.CRASH_LOOP and wait.log:
            if any_unstarted:
                # Excuse this crash, because the container may need a workload that has not started
                # yet, such as its database.
                self._since[key], self._excused[key] = now, wait.log.run
            if self._excused.get(key) == wait.log.run:
                return False
        since = self._since.setdefault(key, now if self._changed else now - back_off.age)
        return not back_off.retrying and now - since >= self._grace


class SoakGrace:
    """Decides when a soak has failed: at once on a clear failure, or after `grace` of waiting."""

    def __init__(self, grace: float) -> None:
        self._grace = grace
        self._since: float | None = None
        self._definite_since: float | None = None

    def exhausted_by(self, waits: Sequence[Wait], now: float) -> Wait | None:
        """Return the wait that ends the soak, if there is one."""
        guesses = [wait for wait in waits if wait.reason.disposition is Disposition.LEAVE]
        if len(guesses) == len(waits):
            self._definite_since = None
        elif self._definite_since is None:
            self._definite_since = now
        if not waits:
            self._since = None
            return None
        if self._since is None:
            self._since = now
        for wait in waits:
            looping = wait.back_off is not None and not wait.back_off.retrying
            if wait.final or (looping and wait.is_crash) or wait.reason in _FAILS_A_SOAK_AT_ONCE:
                return wait
        if now - self._since < self._grace:
            return None
        # A guess never causes an undo. So if there is a guess, blame a definite wait only if
        # definite waits have themselves lasted for `grace`.
        since = self._definite_since
        definite_has_lasted = since is not None and now - since >= self._grace
        return waits[0] if definite_has_lasted or not guesses else guesses[0]
