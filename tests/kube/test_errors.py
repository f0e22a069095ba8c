import pytest

from fleetdeploy.kube.errors import ApiError
from fleetdeploy.model.reasons import Disposition, Reason
from fleetdeploy.model.status import Cause, Status


@pytest.mark.parametrize(
    ("message", "reason", "hint"),
    [
        (
            'leases "a" is forbidden: User "b" cannot create resource',
            Reason.FORBIDDEN,
            "this right",
        ),
        ("a gateway says no", Reason.FORBIDDEN, "this right"),
        ('secrets "a" is forbidden: exceeded quota: q', Reason.REJECTED, "ResourceQuota"),
        ('admission webhook "a" denied the request: no', Reason.REJECTED, "policy"),
    ],
)
def test_a_403_asks_for_a_right_only_where_one_would_help(message, reason, hint):
    failure = ApiError(Status(403, "Forbidden", message)).failure
    assert failure.reason is reason
    assert hint in failure.hint


def test_a_namespace_that_is_being_deleted_is_told_by_its_cause_and_undoes_nothing():
    status = Status(403, "Forbidden", "in any words", (Cause("NamespaceTerminating"),))
    failure = ApiError(status).failure
    assert failure.reason is Reason.NAMESPACE_TERMINATING
    assert "has gone" in failure.hint
    assert failure.disposition is Disposition.UNKNOWN
    assert not status.lacks_right
