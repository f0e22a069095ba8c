import pytest

from fleetdeploy.kube import failures
from fleetdeploy.model.objects import ObjectRef
from fleetdeploy.model.reasons import Reason
from fleetdeploy.model.status import Cause, Status

KINDS = ("ConfigMap", "Service", "ServiceAccount", "NetworkPolicy", "Ingress")
REFS = [ObjectRef("", kind, "blue", "web") for kind in KINDS]


def invalid(*causes):
    text = ", ".join(f"{cause.field}: {cause.message}" for cause in causes)
    return Status(422, "Invalid", f'Thing "web" is invalid: {text}', causes, "Thing", "web")


def bad_value(field, detail):
    return Cause("FieldValueInvalid", field, f'Invalid value: "x": {detail}')


def forbidden(detail):
    return Status(403, "Forbidden", f'pods "web" is forbidden: {detail}', (), "pods", "web")


QUOTA = forbidden("exceeded quota: q, requested: pods=1, used: pods=1, limited: pods=1")
POLICY = Status(422, "Invalid", "denied", (Cause(message="policy 'p' denied request: no owner"),))
CONFLICT = Status(409, "Conflict", "no", (Cause("FieldManagerConflict", ".data.a", "conflict"),))
WEBHOOK = 'admission webhook "a.test" denied the request: '


@pytest.mark.parametrize(
    ("status", "field"),
    [
        (invalid(bad_value("spec.template", "field is immutable")), "spec.template"),
        (invalid(bad_value("spec.clusterIPs[0]", "may not change once set")), "spec.clusterIPs[0]"),
        (invalid(bad_value("a", "too long"), bad_value("b", "field is immutable")), "b"),
        (invalid(bad_value("spec.disks[a-b]", "is immutable")), "spec.disks[a-b]"),
        (invalid(bad_value("", "the size is immutable")), "a field"),
        (Status(400, message=f"{WEBHOOK}spec.size: Forbidden: is immutable"), "spec.size"),
        (Status(400, message=f"{WEBHOOK}the size is immutable"), "a field"),
    ],
)
def test_an_immutable_field_is_named(status, field):
    failure = failures.of_refusal(REFS[0], status)
    assert failures.is_immutable(status)
    assert failure.reason == Reason.IMMUTABLE_FIELD
    assert failure.message == f"{REFS[0]}: {field} cannot be changed"


@pytest.mark.parametrize("status", [QUOTA, POLICY, CONFLICT, invalid(bad_value("a", "too long"))])
def test_other_refusals_are_rejections_and_only_a_conflict_can_be_forced(status):
    failure = failures.of_refusal(REFS[0], status)
    assert failure.reason == Reason.REJECTED
    assert ("forceConflicts" in failure.hint) is (status is CONFLICT)


@pytest.mark.parametrize("kind", ["PersistentVolumeClaim", "StatefulSet", "Secret", "Database"])
def test_no_hint_advises_deleting_what_may_hold_data(kind):
    status = invalid(bad_value("spec", "field is immutable"))
    assert "delete" not in failures.of_refusal(ObjectRef("", kind, "a", "b"), status).hint


@pytest.mark.parametrize(
    ("status", "unknown"),
    [
        (Status(400, "BadRequest", 'strict decoding error: unknown field "foo"'), True),
        (Status(500, message=".foo: field not declared in schema"), True),
        (Status(400, "BadRequest", "json: cannot unmarshal number into Go struct field"), False),
    ],
)
def test_an_unknown_field_is_told_from_a_value_of_the_wrong_type(status, unknown):
    assert failures.is_unknown_field(status) is unknown
