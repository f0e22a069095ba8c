"""A target's timeout, which says what was being waited for when it ran out."""

import math
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace

from fleetdeploy.engine.health.waiter import Waiter
from fleetdeploy.engine.reconcile.progress import Progress
from fleetdeploy.kube.errors import Unreachable
from fleetdeploy.kube.http.contact import Contact, Countdown
from fleetdeploy.model.errors import Failure, FailureError
from fleetdeploy.model.events import Step
from fleetdeploy.model.reasons import Reason
from fleetdeploy.rules.health.wait_reasons import PROGRESS
from fleetdeploy.rules.text import duration


class Deadline:
    """It counts only time in contact with the cluster."""

    def __init__(
        self, timeout: float, contact: Contact, waiter: Waiter, progress: Progress
    ) -> None:
        self._timeout = timeout
        self._contact = contact
        self._waiter = waiter
        self._progress = progress
        self._countdown = Countdown(contact, math.inf)

    @contextmanager
    def running(self) -> Iterator[None]:
        """Gives the body the whole timeout. Raises FailureError when it runs out."""
        self._waiter.holdup = None
        outer = self._countdown
        self._countdown = countdown = Countdown(self._contact, self._timeout)
        try:
            with countdown.running():
                yield
        finally:
            self._countdown = outer
        if countdown.expired:
            raise self._timed_out()

    @contextmanager
    def paused(self) -> Iterator[None]:
        """While we wait for others."""
        left = self._countdown.stop()
        try:
            yield
        finally:
            self._countdown.resume(left)

    def _timed_out(self) -> FailureError:
        if self._contact.lost:
            return self._contact.unreachable()
        if not self._waiter.in_contact:
            return Unreachable("contact with the cluster was lost while waiting")
        late = f"timed out after {duration(self._timeout)}"
        hint = "If it only needs longer, raise `rollout.timeout`."
        if (holdup := self._waiter.holdup) is None:
            if self._progress.doing is Step.WAITING:
                # Nobody has seen anything wrong, so this must not lead to an undo.
                hint = "Check the link to the cluster, or raise `rollout.timeout`."
                return Unreachable(f"{late}, before the release's health could be read", hint)
            message = f"{late} while {self._progress.doing}"
            return FailureError(Failure(Reason.TIMEOUT, message, hint))
        if holdup.reason in PROGRESS:
            holdup = replace(holdup, reason=Reason.TIMEOUT, hint=hint)
        return FailureError(replace(holdup, message=f"{holdup.message} ({late})"))
