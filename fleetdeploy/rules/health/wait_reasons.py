"""Which reasons for waiting are no cause for alarm."""

from fleetdeploy.model.reasons import Reason

PROGRESS = frozenset({Reason.PROGRESSING, Reason.HOOK_RUNNING})

# Healthy workloads pass through these too, so they count as trouble only when they last.
USUAL_AT_FIRST = frozenset(
    {
        Reason.CLAIM_UNBOUND,
        Reason.LOOKS_UNHEALTHY,
        Reason.MISSING,
        Reason.NO_ADDRESS,
        Reason.NOT_READY,
        Reason.PROBE_FAILING,
        Reason.RULE_ERROR,
        Reason.TERMINATING,
    }
)
