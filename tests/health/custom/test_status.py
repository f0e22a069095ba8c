"""What holds for every kind: generations, and states that the chart asks for."""

import pytest

from tests.support.statuses import conditions, custom, read

FLUX = "kustomize.toolkit.fluxcd.io/v1 Kustomization"
MACHINE = "kubevirt.io/v1 VirtualMachine"
RABBIT = "rabbitmq.com/v1beta1 RabbitmqCluster"
STORE = "example.org/v1 Store"
NO_PODS = ("AllReplicasReady=False/ScaledToZero", "ClusterAvailable=False/NoEndpointsAvailable")


def about(generation, *written):
    """A status that lags at generation 1, with conditions about this generation."""
    status = conditions(*written, observedGeneration=1)
    for condition in status["conditions"]:
        condition["observedGeneration"] = generation
    return status


@pytest.mark.parametrize(
    ("kind", "status", "health", "said"),
    [
        (FLUX, about(2, "Ready=False/BuildFailed", "Reconciling"), "failed", "BuildFailed"),
        (FLUX, about(2, "Ready=Unknown/Progressing", "Reconciling"), "progressing", "not seen"),
        (FLUX, about(2, "Ready"), "progressing", "not seen"),
        (FLUX, about(1, "Ready=False/BuildFailed"), "progressing", "not seen"),
        (RABBIT, about(None, "ClusterAvailable", "ReconcileSuccess=False/No"), "failed", ": No"),
        (RABBIT, about(None, "ClusterAvailable", "ReconcileSuccess"), "progressing", "not seen"),
        (STORE, about(None, "Ready=False/DiskFull"), "progressing", "DiskFull"),
    ],
)
def test_a_generation_that_lags_is_never_ready_and_hides_no_failure(kind, status, health, said):
    reading = read(custom(kind, status))
    assert (reading.health, reading.final) == (health, False)
    assert said in reading.summary


@pytest.mark.parametrize(
    ("kind", "spec", "status", "health"),
    [
        (FLUX, {"suspend": True}, {"observedGeneration": -1}, "ready"),
        (FLUX, {"suspend": True}, about(1, "Ready=False/BuildFailed", "Stalled"), "ready"),
        (FLUX, {"suspend": False}, {"observedGeneration": -1}, "progressing"),
        ("argoproj.io/v1alpha1 Rollout", {"paused": True}, {"phase": "Paused"}, "ready"),
        ("argoproj.io/v1alpha1 Rollout", {"paused": True}, conditions("InvalidSpec"), "failed"),
        ("flagger.app/v1beta1 Canary", {"suspend": True}, {"phase": "Initializing"}, "ready"),
        (STORE, {"paused": True}, {"phase": "Pending"}, "ready"),
        (MACHINE, {"runStrategy": "Halted"}, conditions("Ready=False/VMINotExists"), "ready"),
        (MACHINE, {"running": False}, conditions("Ready=False/VMINotExists"), "ready"),
        (MACHINE, {"runStrategy": "Always"}, conditions("Ready=False/VMINotExists"), "failed"),
        (STORE, {"paused": True}, "Failed", "failed"),
        (STORE, {"pauseOnError": True}, {"phase": "Pending"}, "progressing"),
        (RABBIT, {"replicas": 0}, conditions(*NO_PODS, "ReconcileSuccess"), "ready"),
        (RABBIT, {"replicas": 0}, conditions(*NO_PODS, "ReconcileSuccess=False"), "failed"),
        (RABBIT, {"replicas": 0}, about(None, "ReconcileSuccess"), "progressing"),
        (RABBIT, {"replicas": 1}, conditions(*NO_PODS, "ReconcileSuccess"), "failed"),
        (STORE, {"replicas": 0}, conditions("Ready=False/NoPods"), "silent"),
        (STORE, {"replicas": 0}, conditions("Ready=False/InvalidSpec"), "failed"),
    ],
)
def test_what_the_chart_stops_only_must_not_fail(kind, spec, status, health):
    assert read(custom(kind, status, spec=spec)).health == health


@pytest.mark.parametrize(
    ("kind", "annotation", "status", "passes"),
    [
        ("kafka.strimzi.io/v1 Kafka", "strimzi.io/pause-reconciliation", about(None), True),
        (
            "s3.aws.upbound.io/v1 Bucket",
            "crossplane.io/paused",
            conditions("Synced=False/ReconcilePaused"),
            True,
        ),
        ("keda.sh/v1 ScaledJob", "autoscaling.keda.sh/paused", conditions("Ready=Unknown"), True),
        (STORE, "backups.example.com/paused", conditions("Ready=False"), False),
    ],
)
def test_the_operators_own_annotation_stops_it_too(kind, annotation, status, passes):
    obj = custom(kind, status)
    obj["metadata"]["annotations"] = {annotation: "true"}
    assert read(obj).ready == passes


def test_what_a_person_has_suspended_fails_with_no_undo():
    reading = read(custom(FLUX, about(1, "Ready"), spec={"suspend": True}), chart=custom(FLUX))
    assert reading.reason == "LooksUnhealthy"
    assert "does not set spec.suspend" in reading.hint


def test_replicas_that_a_person_took_away_are_missed():
    obj = custom(RABBIT, conditions(*NO_PODS), spec={"replicas": 0})
    assert not read(obj, chart=custom(RABBIT, spec={"replicas": 3})).ready


def test_the_usual_conditions_mean_the_same_in_a_map():
    status = {"conditions": {"Ready": {"status": "False", "message": "disk full"}}}
    reading = read(custom(STORE, status))
    assert (reading.reason, reading.summary) == ("NotReady", "is not ready: disk full")
