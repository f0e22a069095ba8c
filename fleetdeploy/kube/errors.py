"""The errors that a call to a cluster can raise. Each carries a failure to show to the user."""

from collections.abc import Sequence

from fleetdeploy.kube.failures import QUOTA_HINT
from fleetdeploy.model.errors import Failure, FailureError
from fleetdeploy.model.reasons import Reason
from fleetdeploy.model.status import Status

RESUME_HINT = "Run again: it finds out what was done, and carries on from there."

_REASONS = {401: Reason.UNAUTHORIZED, 403: Reason.FORBIDDEN}
_HINTS = {
    401: "Log in to the cluster again, or renew its token or certificate.",
    403: "Ask for this right; `fleetdeploy doctor` and `plan` name others that are missing.",
}


class ApiError(FailureError):
    """The API server refused, and asking again would not change that."""

    def __init__(self, api_status: Status, hint: str | None = None) -> None:
        code, message = api_status.code, api_status.message
        reason = _REASONS.get(code, Reason.API_ERROR)
        # These refusals can also be a 403, but more RBAC rights would not help.
        if api_status.namespace_terminating:
            reason, hint = Reason.NAMESPACE_TERMINATING, "Run again when the namespace has gone."
        elif api_status.over_quota:
            reason, hint = Reason.REJECTED, QUOTA_HINT
        elif api_status.by_admission:
            reason, hint = Reason.REJECTED, "Ask who runs the cluster about the policy."
        super().__init__(Failure(reason, " ".join(message.split()), hint or _HINTS.get(code)))
        self.api_status = api_status
        self.status = code
        """The HTTP code."""
        self.message = message


class Unreachable(FailureError):
    """No usable answer came, even after retries. A write may or may not have happened."""

    def __init__(self, message: str, hint: str | None = None) -> None:
        hint = hint or "Check that the cluster is up, and the VPN or proxy that leads to it."
        super().__init__(Failure(Reason.UNREACHABLE, message, hint))


class NoCredentials(FailureError):
    """There is nothing to log in with, as when a credential plugin fails."""

    def __init__(self, message: str, hint: str, evidence: Sequence[str] = ()) -> None:
        super().__init__(Failure(Reason.UNAUTHORIZED, message, hint, evidence=tuple(evidence)))
