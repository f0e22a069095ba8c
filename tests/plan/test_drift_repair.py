import pytest

from fleetdeploy.model.release import ReleaseId
from fleetdeploy.model.status import Cause, Status
from fleetdeploy.plan import drift_repair
from fleetdeploy.release import drift
from tests.support.workloads import claim, manifest, thing, workload

A, B, C = ({"name": name, "value": "1"} for name in "ABC")


def repaired(chart, live):
    return drift_repair.restored(manifest(chart), live, drift.drifted(manifest(chart), live))


def test_a_variable_returns_to_its_place_and_what_admission_added_stays():
    chart, live = (workload(container={"env": env}) for env in ([A, B], [B, C]))
    assert repaired(chart, live) == workload(container={"env": [A, B, C]})


def test_a_probe_of_another_kind_is_replaced_whole():
    assert repaired(workload(), workload(probe={"tcpSocket": {"port": 80}})) == workload()


def database(replicas, when_scaled):
    policy = {"persistentVolumeClaimRetentionPolicy": {"whenScaled": when_scaled}}
    spec = {"replicas": replicas, "volumeClaimTemplates": [claim()], **policy}
    return workload("StatefulSet", spec=spec)


def store(**spec):
    return thing("example.org/v1", "Store", "db", spec=spec)


def sized(storage):
    return {**claim(), "spec": {"resources": {"requests": {"storage": storage}}}}


@pytest.mark.parametrize(
    ("chart", "live", "kept"),
    [
        (sized("1Gi"), sized("2Gi"), True),
        (database(1, "Delete"), database(3, "Delete"), True),
        (database(3, "Delete"), database(1, "Delete"), False),
        (database(1, "Retain"), database(3, "Retain"), False),
        (database(1, "Delete"), database(1, "Retain"), True),
        (store(storage={"size": "900Mi"}), store(storage={"size": "1Gi"}), True),
        (store(instances=2), store(instances=3), True),
        (store(instances=3), store(instances=2), False),
        (store(pools=[{"disk": 1}]), store(pools=[{"disk": 1}, {"disk": 2}]), True),
        (store(logLevel=1), store(logLevel=5), False),
        (workload(spec={"replicas": 1}), workload(spec={"replicas": 5}), False),
    ],
)
def test_a_repair_neither_shrinks_nor_deletes_data(chart, live, kept):
    (difference,) = drift.drifted(manifest(chart), live)
    reason = drift_repair.reason_to_keep(manifest(chart), live, difference, ReleaseId("blue", "a"))
    assert bool(reason) is kept


@pytest.mark.parametrize(("others", "settled"), [((), True), ((".spec.replicas",), False)])
def test_only_conflicts_over_drifted_fields_are_won(others, settled):
    fields = ('.spec.template.spec.containers[name="app"].image', *others)
    conflict = Status(409, causes=tuple(Cause("FieldManagerConflict", each) for each in fields))
    differences = drift.drifted(manifest(workload()), workload(image="app:2"))
    assert drift_repair.conflicts_only_on(conflict, differences) is settled


def invalid(field, said):
    return Status(422, "Invalid", f"{field}: {said}", (Cause("FieldValueInvalid", field, said),))


POLICY = "ValidatingAdmissionPolicy 'pin' with binding 'all' denied request: keep hunter2"
REFUSALS = {
    "spec.template cannot be changed": invalid(
        "spec.template", 'Invalid value: {"env": "hunter2"}: field is immutable'
    ),
    "spec.host would be invalid": invalid("spec.host", 'Invalid value: "hunter2": too short'),
    "HTTP 422 Invalid": invalid("", "the token must stay hunter2"),
    'admission webhook "pin.example.org" denies it': Status(
        400, message='admission webhook "pin.example.org" denied the request: keep hunter2'
    ),
    "ValidatingAdmissionPolicy 'pin' denies it": invalid("", POLICY),
    "it exceeds a quota": Status(403, "Forbidden", "it is forbidden: exceeded quota: hunter2"),
    "HTTP 500": Status(500, message="cannot convert hunter2"),
}


@pytest.mark.parametrize(("said", "status"), REFUSALS.items(), ids=REFUSALS)
def test_a_refusal_says_why_and_quotes_no_live_value(said, status):
    failure = drift_repair.refusal(manifest(workload()).ref, status)
    assert failure.message == f"Deployment/web: the cluster refuses its repair: {said}"
    assert failure.reason == ("ImmutableField" if "changed" in said else "Rejected")
    assert "hunter2" not in repr(failure)
