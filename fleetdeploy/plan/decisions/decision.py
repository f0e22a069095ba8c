"""What is to be done to one release."""

from dataclasses import dataclass, field

from fleetdeploy.model.errors import FailureAndWarnings
from fleetdeploy.model.plan import Action
from fleetdeploy.model.record import Change
from fleetdeploy.model.release import Revision


@dataclass(frozen=True, slots=True)
class Decision:
    """The action for one release, with its reason and anything that blocks it."""

    action: Action = Action.NONE
    why: str = ""
    checked: FailureAndWarnings = field(default_factory=FailureAndWarnings)
    goal: Revision | None = None
    """The revision that a rollback returns to."""
    keep_history: bool = False
    """Whether an uninstall keeps the release's revisions."""
    resumes: Change | None = None
    """An earlier run's unfinished change, which is undone unless the release becomes healthy."""
    tests: bool = False
    """Whether to run the chart's tests once the release is healthy."""
