import pytest
from hypothesis import given
from hypothesis import strategies as st

from fleetdeploy.health.readiness import assess, has_readiness
from fleetdeploy.model.reasons import Reason
from tests.support.workloads import manifest, thing

READY, PROGRESSING, NOT_READY = None, Reason.PROGRESSING, Reason.NOT_READY
API_VERSIONS = {
    **dict.fromkeys(["Deployment", "StatefulSet", "DaemonSet", "ReplicaSet"], "apps/v1"),
    "Job": "batch/v1",
    "CronJob": "batch/v1",
    "Ingress": "networking.k8s.io/v1",
    "Gateway": "gateway.networking.k8s.io/v1",
    "CustomResourceDefinition": "apiextensions.k8s.io/v1",
    "APIService": "apiregistration.k8s.io/v1",
    "Widget": "example.com/v1",
}
ON_DELETE = {"updateStrategy": {"type": "OnDelete"}}
PARTITIONED = {"replicas": 3, "updateStrategy": {"rollingUpdate": {"partition": 2}}}
BALANCER = {"type": "LoadBalancer"}


def chart_object(kind, spec=None):
    return manifest(thing(API_VERSIONS.get(kind, "v1"), kind, "x", spec=spec or {}))


def assessed(kind, spec, status, chart=None, **metadata):
    rendered = chart_object(kind, spec if chart is None else chart)
    live = {"kind": kind, "metadata": {"generation": 2, **metadata}, "spec": spec, "status": status}
    return assess(rendered, live)


def replicas(total, updated, available, seen=2):
    return {
        "observedGeneration": seen,
        "replicas": total,
        "updatedReplicas": updated,
        "availableReplicas": available,
    }


def daemons(wanted, updated, available, seen=2):
    return {
        "observedGeneration": seen,
        "desiredNumberScheduled": wanted,
        "currentNumberScheduled": wanted,
        "updatedNumberScheduled": updated,
        "numberAvailable": available,
    }


def conditions(about=None, **statuses):
    extra = {"observedGeneration": about} if about else {}
    return {"conditions": [{"type": t, "status": str(s), **extra} for t, s in statuses.items()]}


TOO_SLOW = {"conditions": [{"type": "Progressing", "reason": "ProgressDeadlineExceeded"}]}


@pytest.mark.parametrize(
    ("kind", "spec", "status", "reason"),
    [
        ("Deployment", {"replicas": 2}, replicas(2, 2, 2), READY),
        ("Deployment", {"replicas": 2}, replicas(2, 2, 2, seen=1), PROGRESSING),
        ("Deployment", {"replicas": 2}, replicas(2, 1, 2), PROGRESSING),
        ("Deployment", {"replicas": 1}, replicas(2, 1, 1), PROGRESSING),
        (
            "Deployment",
            {"replicas": 1},
            replicas(1, 1, 0) | conditions(Available=True),
            PROGRESSING,
        ),
        ("Deployment", {"replicas": 1}, {}, PROGRESSING),
        ("Deployment", {"replicas": 0}, {"observedGeneration": 2}, READY),
        ("Deployment", {"replicas": 0}, replicas(1, 1, 1), PROGRESSING),
        ("Deployment", {"replicas": 1}, replicas(1, 1, 0) | TOO_SLOW, NOT_READY),
        ("Deployment", {"replicas": 1}, replicas(1, 1, 0, seen=1) | TOO_SLOW, PROGRESSING),
        ("Deployment", {"replicas": 1, "paused": True}, replicas(1, 0, 1), READY),
        ("Deployment", {"replicas": 1, "paused": True}, replicas(0, 0, 0), PROGRESSING),
        ("StatefulSet", {"replicas": 3}, replicas(3, 3, 3), READY),
        ("StatefulSet", {"replicas": 3}, replicas(3, 2, 3), PROGRESSING),
        ("StatefulSet", PARTITIONED, replicas(3, 1, 3), READY),
        ("StatefulSet", PARTITIONED, replicas(3, 0, 3), PROGRESSING),
        ("StatefulSet", PARTITIONED, replicas(3, 1, 2), PROGRESSING),
        ("StatefulSet", ON_DELETE, replicas(1, 0, 1), READY),
        ("StatefulSet", ON_DELETE, replicas(1, 0, 0), PROGRESSING),
        ("DaemonSet", {}, daemons(3, 3, 3), READY),
        ("DaemonSet", {}, daemons(0, 0, 0), READY),
        ("DaemonSet", {}, daemons(0, 0, 0, seen=0), PROGRESSING),
        ("DaemonSet", {}, daemons(3, 2, 3), PROGRESSING),
        ("DaemonSet", ON_DELETE, daemons(3, 0, 3), READY),
        ("DaemonSet", ON_DELETE, daemons(3, 0, 2), PROGRESSING),
        ("ReplicaSet", {"replicas": 2}, replicas(2, 0, 2), READY),
        ("ReplicationController", {"replicas": 2}, replicas(2, 0, 1), PROGRESSING),
        ("Job", {}, {"active": 1, "failed": 3}, PROGRESSING),
        ("Job", {}, conditions(Complete=True), READY),
        ("Job", {"suspend": True}, conditions(Suspended=True), READY),
        ("Pod", {}, {"phase": "Running"} | conditions(Ready=True), READY),
        ("Pod", {}, {"observedGeneration": 1} | conditions(Ready=True), PROGRESSING),
        ("Pod", {}, {"phase": "Running"} | conditions(Ready=False), PROGRESSING),
        ("Pod", {}, {"phase": "Succeeded"}, READY),
        ("PersistentVolumeClaim", {}, {"phase": "Bound"}, READY),
        ("PersistentVolumeClaim", {}, {"phase": "Pending"}, Reason.CLAIM_UNBOUND),
        ("PersistentVolumeClaim", {}, {"phase": "Lost"}, NOT_READY),
        ("Service", BALANCER, {"loadBalancer": {}}, Reason.NO_ADDRESS),
        ("Service", BALANCER, {"loadBalancer": {"ingress": [{"hostname": "lb"}]}}, READY),
        ("CustomResourceDefinition", {}, {"conditions": None}, PROGRESSING),
        ("CustomResourceDefinition", {}, conditions(NamesAccepted=False), NOT_READY),
        ("CustomResourceDefinition", {}, conditions(Established=True), READY),
        ("APIService", {}, {}, PROGRESSING),
        ("APIService", {}, conditions(Available=False), NOT_READY),
        ("APIService", {}, conditions(Available=True), READY),
        ("Widget", {}, {}, READY),
        ("Widget", {}, conditions(Synced=False), Reason.LOOKS_UNHEALTHY),
        ("Widget", {}, conditions(Ready=True), READY),
        ("Widget", {}, conditions(Ready="Unknown"), NOT_READY),
        ("Widget", {}, conditions(Available=False), NOT_READY),
        ("Widget", {}, conditions(Ready=True, Reconciling=True), PROGRESSING),
        ("Widget", {}, conditions(about=1, Ready=True), PROGRESSING),
        ("Widget", {}, conditions(about=1, Stalled=True), PROGRESSING),
        ("Widget", {}, conditions(Stalled=True) | {"observedGeneration": "1"}, PROGRESSING),
    ],
)
def test_an_object_is_ready_or_worth_waiting_for(kind, spec, status, reason):
    readiness = assessed(kind, spec, status)
    assert (readiness.reason, readiness.final) == (reason, False)


@pytest.mark.parametrize(
    ("kind", "status", "reason"),
    [
        ("Job", conditions(Failed=True), Reason.JOB_FAILED),
        ("Job", conditions(FailureTarget=True), Reason.JOB_FAILED),
        ("Pod", {"phase": "Failed"}, Reason.POD_FAILED),
        ("Widget", conditions(Ready=True, Stalled=True), NOT_READY),
    ],
)
def test_what_cannot_heal_is_final(kind, status, reason):
    readiness = assessed(kind, {}, status)
    assert (readiness.reason, readiness.final) == (reason, True)


def test_a_pause_or_suspension_that_the_chart_did_not_ask_for_is_not_health():
    assert "paused" in assessed("Deployment", {"paused": True}, replicas(1, 0, 1), {}).summary
    assert not assessed("Deployment", {"paused": True}, replicas(1, 0, 1), chart={}).ready
    assert assessed("Deployment", {"paused": True}, replicas(1, 1, 1), chart={}).ready
    assert not assessed("Job", {"suspend": True}, {}, chart={}).ready


def test_an_object_being_deleted_is_not_ready_unless_it_is_a_job_that_cleans_up():
    deleted = {"deletionTimestamp": "2027-01-01T00:00:00Z", "finalizers": ["example.com/hold"]}
    readiness = assessed("Deployment", {}, replicas(1, 1, 1), **deleted)
    assert readiness.reason is Reason.TERMINATING
    assert "example.com/hold" in readiness.hint
    done = conditions(Complete=True)
    assert assessed("Job", {"ttlSecondsAfterFinished": 0}, done, **deleted).ready
    assert not assessed("Job", {}, done, **deleted).ready


def test_only_kinds_with_a_readiness_are_followed():
    followed = [chart_object("Service", BALANCER), chart_object("Gateway"), chart_object("Widget")]
    assert all(map(has_readiness, followed))
    plain = ("Secret", "ConfigMap", "Service", "CronJob", "Ingress")
    assert not any(has_readiness(chart_object(kind)) for kind in plain)


@given(*[st.integers(0, 3)] * 5)
def test_a_ready_deployment_has_exactly_its_new_pods_available(wanted, old, new, up, seen):
    status = replicas(old + new, new, min(up, old + new), seen)
    expected = seen >= 2 and old == 0 and new == wanted and up >= wanted
    assert assessed("Deployment", {"replicas": wanted}, status).ready == expected


WORDS = st.sampled_from(
    ["conditions", "type", "status", "observedGeneration", "message", "Ready", "Stalled", "True"]
)
ANYTHING = st.recursive(
    st.none() | st.booleans() | st.integers() | WORDS,
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(WORDS, inner, max_size=4),
    max_leaves=8,
)


@given(ANYTHING)
def test_a_custom_resource_may_have_a_status_of_any_shape(anything):
    for status in (anything, {"conditions": anything}):
        assert assessed("Widget", {}, status).summary


@pytest.mark.parametrize(("ready", "named"), [(1, True), (0, False)])
def test_a_wait_for_min_ready_seconds_is_named(ready, named):
    status = replicas(1, 1, 0) | {"readyReplicas": ready}
    summary = assessed("Deployment", {"minReadySeconds": 600}, status).summary
    assert ("minReadySeconds of 600" in summary) == named
