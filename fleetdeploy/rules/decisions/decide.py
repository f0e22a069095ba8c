"""The one way from what is desired and what was observed to an action."""

from fleetdeploy.rules.decisions import deploy, remediation, rollback, uninstall
from fleetdeploy.rules.decisions.decision import Decision
from fleetdeploy.rules.decisions.desired import Deployed, Desired, Remediated, Reverted, Uninstalled
from fleetdeploy.rules.decisions.observed import Observed


def decide(desired: Desired, observed: Observed) -> Decision:
    match desired:
        case Deployed():
            return deploy.decide(desired, observed)
        case Remediated():
            return remediation.decide(desired, observed)
        case Reverted():
            return rollback.decide(desired, observed)
        case Uninstalled():
            return uninstall.decide(desired, observed)
