"""What is waited for, what is let pass, and which pod may be deleted."""

from dataclasses import replace

import pytest

from fleetdeploy.health.judge import Snapshot, judge
from fleetdeploy.health.patience import SoakGrace, StartupGrace
from fleetdeploy.health.waits import Surroundings
from fleetdeploy.model.objects import AUTOSCALERS
from fleetdeploy.model.reasons import Reason
from tests.support.seen import (
    NOW,
    REVISION,
    ago,
    live,
    looping,
    of_deployment,
    pod,
    running,
    waiting,
    waits,
    warning,
)
from tests.support.workloads import manifest, pod_spec, subject, thing, workload

PULL = waiting("ImagePullBackOff")
READY = [{"type": "Ready", "status": "True"}]


def judged(body, obj, *others, was_healthy=False, **around):
    sets = [live(workload("ReplicaSet", "new"), "web", {REVISION: "2"})]
    surroundings = {"blue": Surroundings(replica_sets=sets, **around)}
    objects = {manifest(each).ref: live(each) for each in others} | {manifest(body).ref: obj}
    release = replace(subject("blue", body, *others), was_healthy=was_healthy)
    return judge(release, Snapshot(NOW, objects, surroundings=surroundings))


def about_app(reason, message, age):
    event = warning("Pod", "web-0", reason, message, age)
    event["involvedObject"]["fieldPath"] = "spec.containers{app}"
    return event


@pytest.mark.parametrize(
    ("cause", "pulling_since", "gives_up"),
    [
        ("not found", 30, True),
        ("not found", 20, True),
        ("not found", 5, False),
        ("pull QPS exceeded", 30, False),
        ("429 Too Many Requests", 30, False),
    ],
)
def test_a_pull_fails_only_if_it_is_neither_under_way_nor_throttled(cause, pulling_since, gives_up):
    events = [
        about_app("Failed", f"Failed to pull image: {cause}", 20),
        about_app("Pulling", "Pulling image", pulling_since) | {"type": "Normal"},
    ]
    found = of_deployment(pod(PULL), warnings=events)
    assert found[0].failure.reason is Reason.IMAGE_PULL
    assert bool(StartupGrace(0, changed=True).exhausted_by(found, now=0)) is gives_up


def test_grace_starts_when_the_other_workloads_have_and_allows_one_more_attempt():
    crash = of_deployment(pod(looping()))
    again = looping()
    again["lastState"]["terminated"]["containerID"] = "the next"
    body = workload("StatefulSet", "db")
    database = waits(body, live(body), [pod(waiting("ContainerCreating"), "db", "db-0")])
    patience = StartupGrace(60, changed=True)
    assert patience.exhausted_by((*crash, *database), now=0) is None
    assert patience.exhausted_by((*crash, *database), now=200) is None
    assert patience.exhausted_by(of_deployment(pod(again)), now=259) is None
    assert patience.exhausted_by(crash, now=280) is None
    assert patience.exhausted_by(of_deployment(pod(again)), now=281)


def test_a_workload_is_not_excused_by_its_own_pending_replica():
    found = of_deployment(pod(looping()), pod(waiting("ContainerCreating"), name="web-1"))
    assert StartupGrace(0, changed=True).exhausted_by(found, now=0)


@pytest.mark.parametrize(
    ("newcomer", "counts", "was_healthy", "passes"),
    [
        (PULL, {}, True, True),
        (waiting("ContainerCreating"), {}, True, True),
        (PULL, {}, False, False),
        (PULL, {"availableReplicas": 1}, True, False),
        (PULL, {"updatedReplicas": 1}, True, False),
        (looping(), {}, True, False),
        (running(5), {}, True, False),
    ],
)
def test_a_pod_that_waits_for_the_cluster_is_let_pass_while_half_the_replicas_serve(
    newcomer, counts, was_healthy, passes
):
    body = workload(spec={"replicas": 4})
    counts = {"replicas": 4, "updatedReplicas": 4, "availableReplicas": 2, **counts}
    obj = live(body, None, {REVISION: "2"}, **counts)
    judgement = judged(body, obj, pods=[pod(newcomer)], was_healthy=was_healthy)
    assert (not judgement.waits, bool(judgement.notes)) == (passes, passes)


def test_a_failed_pull_in_a_soak_has_its_grace():
    vigilance, found = SoakGrace(60), of_deployment(pod(PULL))
    assert vigilance.exhausted_by(found, now=0) is None
    assert vigilance.exhausted_by(found, now=60)


def scaler(kind, key, name="web"):
    return thing("example.org/v1", kind, "s", spec={key: {"kind": "Deployment", "name": name}})


@pytest.mark.parametrize(
    ("chart", "around", "final"),
    [
        ([], {"autoscalers": []}, [True]),
        ([], {}, [False]),
        ([], {"autoscalers": [scaler("HorizontalPodAutoscaler", "scaleTargetRef", "db")]}, [True]),
        ([], {"autoscalers": [scaler("HorizontalPodAutoscaler", "scaleTargetRef")]}, []),
        ([scaler("ScaledObject", "scaleTargetRef")], {"forbidden": {AUTOSCALERS}}, []),
        ([scaler("VerticalPodAutoscaler", "targetRef")], {"autoscalers": []}, [True]),
        ([scaler("ScaledObject", "scaleTargetRef")], {}, []),
        ([scaler("Canary", "targetRef")], {}, []),
        ([scaler("Rollout", "workloadRef")], {}, []),
    ],
)
def test_replicas_may_be_gone_only_if_something_is_meant_to_take_them(chart, around, final):
    obj = live(workload(spec={"replicas": 0}))
    judgement = judged(workload(spec={"replicas": 2}), obj, *chart, **around)
    assert [each.final for each in judgement.waits] == final


@pytest.mark.parametrize("in_chart", [True, False])
@pytest.mark.parametrize(("owner", "final"), [(None, [True]), ("keda", [])])
def test_an_autoscaler_that_has_stopped_counts_only_if_it_has_an_owner(in_chart, owner, final):
    body = scaler("HorizontalPodAutoscaler", "scaleTargetRef")
    disabled = {"type": "ScalingActive", "status": "False", "reason": "ScalingDisabled"}
    stopped = live(body, owner, conditions=[disabled])
    chart = [body] if in_chart else []
    obj = live(workload(spec={"replicas": 0}))
    judgement = judged(workload(), obj, *chart, autoscalers=[stopped])
    assert [wait.final for wait in judgement.waits] == final


def test_the_charts_autoscaler_is_read_before_it_counts_if_that_is_allowed():
    body = scaler("HorizontalPodAutoscaler", "scaleTargetRef")
    obj = live(workload(spec={"replicas": 0}))
    assert [wait.final for wait in judged(workload(), obj, body).waits] == [False]
    assert not judged(workload(), obj, body, forbidden={AUTOSCALERS}).waits


def test_no_replicas_fail_with_no_undo_if_autoscalers_may_not_be_listed():
    obj = live(workload(spec={"replicas": 0}))
    judgement = judged(workload(spec={"replicas": 2}), obj, autoscalers=[], forbidden={AUTOSCALERS})
    (wait,) = judgement.waits
    assert (wait.final, wait.failure.reason) == (True, Reason.LOOKS_UNHEALTHY)
    assert "grant `list`" in wait.failure.hint


def daemon(node, ready, generation="1"):
    found = pod(running(99, True), "web", node, labels={"pod-template-generation": generation})
    found["spec"]["nodeName"] = node
    found["status"]["conditions"] = READY if ready else []
    return found


@pytest.mark.parametrize(
    ("pods", "wanted", "passes"),
    [
        ([daemon("up", True), daemon("down", False)], 2, True),
        ([daemon("up", True), daemon("down", False, "0")], 2, True),
        ([daemon("up", True, "0"), daemon("down", False)], 2, False),
        ([daemon("up", True), daemon("other", False)], 2, False),
        ([daemon("up", True), daemon("down", False)], 3, False),
        ([daemon("down", False)], 1, False),
    ],
)
def test_a_dead_node_excuses_only_its_own_pod(pods, wanted, passes):
    body, notes = workload("DaemonSet"), {"deprecated.daemonset.template.generation": "1"}
    obj = live(body, None, notes, desiredNumberScheduled=wanted, numberAvailable=1)
    nodes = [
        thing("v1", "Node", "down"),
        thing("v1", "Node", "other", status={"conditions": READY}),
    ]
    assert (not judged(body, obj, pods=pods, nodes=nodes).waits) is passes


def member(ordinal, revision="old", owner="web", unready_for=60):
    labels = {"controller-revision-hash": revision}
    return pod(PULL, owner, f"web-{ordinal}", unready_for, labels)


def with_metadata(obj, **metadata):
    return {**obj, "metadata": {**obj["metadata"], **metadata}}


@pytest.mark.parametrize(
    ("spec", "pods", "deleted"),
    [
        ({}, [member(1), member(0)], ["web-0"]),
        ({}, [member(0, "new"), member(1)], []),
        ({}, [member(0, unready_for=2)], []),
        ({}, [member(0) | {"status": {"conditions": READY}}], []),
        ({}, [member(0, owner="a namesake")], []),
        ({}, [with_metadata(member(0), ownerReferences=[{"uid": "web"}])], []),
        ({}, [with_metadata(member(0), deletionTimestamp=ago(1)), member(1)], []),
        ({"updateStrategy": {"type": "OnDelete"}}, [member(0)], []),
        ({"updateStrategy": {"rollingUpdate": {"partition": 1}}}, [member(0)], []),
        ({"updateStrategy": {"rollingUpdate": {"partition": 1}}}, [member(1)], ["web-1"]),
        ({"podManagementPolicy": "Parallel"}, [member(0)], []),
    ],
)
def test_only_the_outdated_pod_that_blocks_a_stateful_set_may_be_deleted(spec, pods, deleted):
    body = workload("StatefulSet", spec={"replicas": 2, **spec})
    found = waits(body, live(body, updateRevision="new"), pods)
    assert [each.stuck_pod["metadata"]["name"] for each in found if each.stuck_pod] == deleted


def test_the_sidecar_of_a_pod_that_has_succeeded_may_end_with_any_code():
    sidecar = {"name": "proxy", "restartPolicy": "Always"}
    body = thing(
        "v1", "Pod", "once", spec=pod_spec(restartPolicy="Never", initContainers=[sidecar])
    )
    stopped = [{"name": "proxy", "state": {"terminated": {"exitCode": 143}}}]
    assert waits(body, live(body, phase="Succeeded", initContainerStatuses=stopped)) == ()
