"""How plans and outcomes read for people, where that says more than their codes."""

from fleetdeploy.model.outcome import State
from fleetdeploy.model.plan import Action, TargetPlan


def why(target: TargetPlan) -> str:
    """With the chart's versions. The reason for an upgrade names them itself."""
    versions = dict.fromkeys(filter(None, (target.installed_version, target.chart_version)))
    if versions and target.action in (Action.ROLLBACK, Action.UNINSTALL):
        return f"chart {' -> '.join(versions)}; {target.why}"
    return target.why


def state_words(state: State, command: str) -> str:
    """The code `rolled-back` stands for a failure, so a rollback's success is `deployed`."""
    if command == "rollback" and state is State.DEPLOYED:
        return "rolled back"
    return state.replace("-", " ")
