"""The styles and signs of the UI. It uses the terminal's own colours, and never colour alone."""

from typing import NamedTuple

from rich.style import Style

from fleetdeploy.model.plan import Action
from fleetdeploy.model.rollout import Result

PLAIN = Style()
BOLD = Style(bold=True)
DIM = Style(dim=True)
REVERSE = Style(reverse=True)
GOOD = Style(color="green")
BAD = Style(color="red")
WARN = Style(color="yellow")
BUSY = Style(color="cyan")
WAITING = Style(color="magenta")
KEY = BUSY + BOLD


class Look(NamedTuple):
    """The sign and the style of a state."""

    sign: str
    style: Style


WARNING = Look("▲", WARN + BOLD)
DRIFT = Look("≠ drift:", WARN + BOLD)

WAVE = {
    "approval": Look("◆", WAITING),
    "open": Look("●", BUSY),
    "soaking": Look("◔", WAITING),
    "checking": Look("●", BUSY),
}

CHECK = {
    None: Look("·", DIM),
    Result.PASS: Look("✓", GOOD),
    Result.FAIL: Look("✗", BAD + BOLD),
    Result.UNKNOWN: Look("?", WARN + BOLD),
}

ACTION = {
    Action.INSTALL: Look("+", GOOD),
    Action.UPGRADE: Look("~", BUSY),
    Action.REPAIR: Look("*", WARN),
    Action.UPDATE: Look("*", WARN),
    Action.TEST: Look("?", BUSY),
    Action.ROLLBACK: Look("↺", WARN),
    Action.UNINSTALL: Look("-", BAD),
    Action.NONE: Look("=", DIM),
}
