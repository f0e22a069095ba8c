"""Holds the state that one target's change, health check and soak share during `run`."""

from collections.abc import Awaitable, Callable
from datetime import UTC, datetime

from fleetdeploy.fleet.fleet import Fleet
from fleetdeploy.history import entries, proof
from fleetdeploy.model.options import RunOptions
from fleetdeploy.model.outcome import Outcome
from fleetdeploy.model.record import Record
from fleetdeploy.model.release import Revision, Stored
from fleetdeploy.plan.assessment import Assessment
from fleetdeploy.plan.required_waves import Gate
from fleetdeploy.rollout.target.attempt import Attempt, Placement
from fleetdeploy.rollout.target.context import Context, under_lock
from fleetdeploy.rollout.target.progress import Progress
from fleetdeploy.rollout.windows import Timetable


class TargetRun:
    """The plan and the progress of one target, for the length of a `run`."""

    def __init__(
        self,
        fleet: Fleet,
        options: RunOptions,
        planned: Assessment,
        placement: Placement,
        gate: Gate | None = None,
    ) -> None:
        self.fleet = fleet
        self.options = options
        self.planned = planned
        self.placement = placement
        self.gate = gate
        """Blocks the change unless the wave's `requires` is met."""
        self.progress = Progress(planned, fleet.emit)
        self.attempt: Attempt | None = None
        """Set once this run has begun to change the release."""
        self.serving: Stored | None = planned.observed.current

    @property
    def required(self) -> proof.Proof:
        """The soak and the checks that the target must pass in its wave."""
        return proof.required(self.placement.wave, self.planned.id)

    async def under_lock(self, act: Callable[[Context], Awaitable[Outcome]]) -> Outcome:
        """Take the target's lock, and run `act`."""
        target, consent = self.planned.target, self.options.consent
        return await under_lock(self.fleet, target, consent, self.progress, act)

    @property
    def in_window(self) -> bool:
        """Whether the target's cluster takes changes now.

        The scheduler does not check this for an unchanged target, which may still need to write.
        """
        timetable = Timetable.of(self.fleet.inventory, self.options.rollout)
        return not timetable.closure(self.planned.cluster.name, datetime.now(UTC))

    async def record_health(self, context: Context, revision: Revision) -> None:
        """Record that a revision has been seen healthy. The caller has ruled out manual edits."""
        this_run, idle = self.fleet.entry(context.cluster), context.waiter.idle_images
        idle = {mark: self.fleet.bus.masker.text(why) for mark, why in idle.items()}

        def note(record: Record) -> Record:
            record = entries.with_idle_images(record, this_run, revision, idle)
            return entries.passed_health(record, this_run, revision, soaks=bool(self.required))

        await context.record(note)
