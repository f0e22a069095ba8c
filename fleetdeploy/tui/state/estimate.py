"""How much longer the rollout will take, not counting waits for people and windows."""

from datetime import datetime
from math import ceil
from typing import NamedTuple

from fleetdeploy.tui.state.run import RunView


class Estimate(NamedTuple):
    seconds: float
    at_least: bool
    """The waves so far were too small to show how many targets may run together."""


def estimate(run: RunView, now: datetime) -> Estimate | None:
    """None until a target has been timed."""
    if not run.changes_timed:
        return None
    each = run.change_seconds / run.changes_timed
    together = run.most_in_flight
    waves = run.waves.values()
    limit_seen = any(
        wave.state.phase != "ahead" and wave.changing - wave.unstarted > together for wave in waves
    )
    limit_seen |= any(wave.state.phase == "open" and wave.unstarted for wave in waves)

    owed = [max(0.0, each - (target.state.elapsed(now) or 0)) for target in run.in_flight]
    seconds, at_least = 0.0, False
    for wave in waves:
        if wave.state.phase == "soaking" and wave.state.soak_until:
            seconds += max(0.0, (wave.state.soak_until - now).total_seconds())
        elif wave.state.phase == "open":
            shared_out = (sum(owed) + wave.unstarted * each) / together
            seconds += max(shared_out, *owed, each if wave.unstarted else 0) + wave.plan.soak
        elif wave.state.phase != "finished" and wave.unstarted:
            rounds = ceil(wave.unstarted / together)
            at_least |= rounds > 1 and not limit_seen
            seconds += (rounds if limit_seen else 1) * each + wave.plan.soak
    return Estimate(seconds, at_least)
