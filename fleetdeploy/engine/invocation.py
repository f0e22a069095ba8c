"""What each command is handed, besides its options."""

from dataclasses import dataclass

from fleetdeploy.engine.bus import EventBus
from fleetdeploy.engine.rollout.launcher import Launcher
from fleetdeploy.inventory.source import Source
from fleetdeploy.model.options import Audience


@dataclass(frozen=True, slots=True)
class Invocation:
    run: str
    source: Source
    bus: EventBus
    audience: Audience
    launcher: Launcher
