"""Pod states that the lab's node does not produce, or not on cue."""

from datetime import timedelta

import pytest

from fleetdeploy.health.diagnosis import repeated_crashes
from fleetdeploy.health.hook_progress import as_deadlock, as_test_failure, hook_wait
from fleetdeploy.health.judge import Snapshot, judge
from fleetdeploy.health.patience import SoakGrace, StartupGrace
from fleetdeploy.health.waits import Surroundings, Wait, event_lines
from fleetdeploy.model.fleet import ObjectPattern
from fleetdeploy.model.reasons import Reason
from tests.support.seen import (
    NOW,
    ago,
    crashed,
    live,
    looping,
    of_deployment,
    pod,
    running,
    waiting,
    waits,
    warning,
)
from tests.support.workloads import job, manifest, pod_spec, subject, thing, workload


@pytest.mark.parametrize(
    ("container", "reason", "words"),
    [
        (waiting("ErrImageNeverPull"), Reason.IMAGE_PULL, "cannot pull image app:1"),
        (looping(code=0), Reason.CRASH_LOOP, "exit code 0"),
        (waiting("RunContainerError") | crashed(128), Reason.CRASH_LOOP, "exit code 128"),
        (waiting("CreateContainerConfigError", "will run as root"), Reason.NOT_READY, "as root"),
        (waiting("ContainerCreating"), Reason.PROGRESSING, "0 of 1 replicas available"),
        (running(2), Reason.PROGRESSING, "runs but is not ready"),
        (running(600) | crashed(), Reason.NOT_READY, "runs but is not ready"),
    ],
)
def test_a_containers_state_is_told_as_trouble_of_its_workload(container, reason, words):
    failure = of_deployment(pod(container))[0].failure
    assert failure.reason is reason
    assert failure.message.startswith("Deployment/web: ")
    assert words in failure.message


@pytest.mark.parametrize(
    ("probe", "age", "words"),
    [
        ("liveness", 2, "container app is killed by its liveness probe"),
        ("startup", 2, "container app is killed by its startup probe"),
        ("liveness", 600, "container app crashes with exit code 137"),
    ],
)
def test_a_probe_is_blamed_for_the_run_that_it_ended(probe, age, words):
    said = f"Container app failed {probe} probe, will be restarted"
    event = {**warning("Pod", "web-0", "Killing", said, age), "type": "Normal"}
    event["involvedObject"]["fieldPath"] = "spec.containers{app}"
    failure = of_deployment(pod(looping(code=137)), warnings=[event])[0].failure
    assert (failure.reason, failure.what) == (Reason.CRASH_LOOP, words)


def test_only_pods_of_the_new_revision_are_blamed():
    assert of_deployment(pod(looping(), owner="old"))[0].failure.reason is Reason.PROGRESSING

    body = workload("DaemonSet")
    notes = {"deprecated.daemonset.template.generation": "2"}
    daemons = live(body, None, notes, desiredNumberScheduled=1)
    for generation, reason in (("1", Reason.PROGRESSING), ("2", Reason.CRASH_LOOP)):
        pods = [pod(looping(), "web", labels={"pod-template-generation": generation})]
        assert waits(body, daemons, pods)[0].failure.reason is reason


def test_a_daemon_that_a_rollback_has_left_running_is_of_the_current_revision():
    body = workload("DaemonSet")
    notes = {"deprecated.daemonset.template.generation": "3"}
    daemons = live(body, None, notes, desiredNumberScheduled=1, updatedNumberScheduled=1)
    pods = [pod(looping(), "web", labels={"pod-template-generation": "1"})]
    assert waits(body, daemons, pods)[0].failure.reason is Reason.CRASH_LOOP


def test_an_event_that_repeats_counts_as_the_newest():
    events = [warning("Pod", "web-0", "Failed", message, 0) for message in "abcdefa"]
    assert [line[-1] for line in event_lines(events)] == list("cdefa")


def test_an_old_pod_that_blocks_a_stateful_set_is_named_with_the_way_out():
    body = workload("StatefulSet")
    pods = [pod(looping(), "web", labels={"controller-revision-hash": "old"})]
    first = waits(body, live(body, updateRevision="new"), pods)[0]
    assert (first.failure.reason, first.back_off) == (Reason.NOT_READY, None)
    assert "kubectl delete pod web-0 -n blue" in first.failure.hint


def test_a_pod_below_the_partition_stays_and_so_is_blamed():
    spec = {"replicas": 2, "updateStrategy": {"rollingUpdate": {"partition": 1}}}
    body = workload("StatefulSet", spec=spec)
    pods = [pod(looping(), "web", labels={"controller-revision-hash": "old"})]
    first = waits(body, live(body, updateRevision="new"), pods)[0]
    assert first.failure.reason is Reason.CRASH_LOOP


def test_a_pod_that_is_ready_between_two_crashes_is_not_healthy_yet():
    assert of_deployment(pod(running(1, ready=True) | crashed()), available=1)
    assert not of_deployment(pod(running(60, ready=True) | crashed()), available=1)


@pytest.mark.parametrize(
    ("restarts", "code", "lasted", "up", "loops"),
    [
        (2, 1, 20, 19, True),
        (5, 137, 120, 100, True),
        (5, 1, 120, 140, False),
        (1, 1, 120, 100, False),
        (5, 0, 120, 100, False),
        (5, 255, 86400, 100, False),
    ],
)
def test_a_container_keeps_crashing_until_it_outlasts_its_last_run(
    restarts, code, lasted, up, loops
):
    ended = {"exitCode": code, "startedAt": ago(up + lasted), "finishedAt": ago(up)}
    status = running(up, ready=True) | {
        "lastState": {"terminated": ended},
        "restartCount": restarts,
    }
    body = workload("ReplicaSet")
    around = Surroundings([pod(status, "web")])
    found = repeated_crashes(manifest(body).ref, live(body), around, NOW)
    assert [wait.reason for wait in found] == ([Reason.CRASH_LOOP] if loops else [])


def test_an_invalid_image_is_final_unless_the_spec_has_moved_on():
    refused = waiting("InvalidImageName", 'cannot parse "App:1"')
    assert of_deployment(pod(refused, image="App:1"))[0].final
    assert not of_deployment(pod(refused, image="app:1"))[0].final


def test_pods_that_cannot_be_created_are_explained_by_events():
    body = workload("StatefulSet")
    for cause, reason in (
        ("exceeded quota: small", Reason.QUOTA_EXCEEDED),
        ("violates PodSecurity", Reason.POD_REFUSED),
    ):
        event = warning("StatefulSet", "web", "FailedCreate", f'pods "web-0" is forbidden: {cause}')
        failure = waits(body, live(body), warnings=[event])[0].failure
        assert failure.reason is reason
        assert failure.message == f"StatefulSet/web: cannot create pods: {cause}"


def test_grace_runs_through_the_restarts_of_a_crash_loop_but_never_ends_during_one():
    patience = StartupGrace(60, changed=True)
    down, up = of_deployment(pod(looping())), of_deployment(pod(running(1) | crashed()))
    assert patience.exhausted_by(down, now=0) is None
    assert patience.exhausted_by((), now=30) is None
    assert patience.exhausted_by(down, now=59) is None
    assert patience.exhausted_by(up, now=61) is None
    assert patience.exhausted_by(down, now=62) == down[0]


@pytest.mark.parametrize(
    "old", [pod(waiting("ImagePullBackOff"), unready_for=90), pod(looping("2m40s"))]
)
def test_an_old_back_off_has_had_its_grace_unless_something_was_just_changed(old):
    assert StartupGrace(60, changed=False).exhausted_by(of_deployment(old), now=0)
    assert not StartupGrace(60, changed=True).exhausted_by(of_deployment(old), now=0)
    assert not StartupGrace(600, changed=False).exhausted_by(of_deployment(old), now=0)


def test_a_job_that_may_still_retry_is_explained_but_not_cut_short():
    found = waits(job(), live(job()), [pod(looping("5m0s"), "migrate")])
    assert found[0].failure.reason is Reason.CRASH_LOOP
    assert StartupGrace(0, changed=False).exhausted_by(found, now=0) is None


def test_a_soak_forgives_a_blip_but_not_a_loop_or_a_lasting_gap():
    vigilance = SoakGrace(60)
    scaling = of_deployment(pod(waiting("ContainerCreating")))
    assert vigilance.exhausted_by(scaling, now=0) is None
    assert vigilance.exhausted_by((), now=50) is None
    assert vigilance.exhausted_by(of_deployment(pod(running(1) | crashed())), now=70) is None
    assert vigilance.exhausted_by(scaling, now=129) is None
    assert vigilance.exhausted_by(scaling, now=130)
    assert SoakGrace(60).exhausted_by(of_deployment(pod(looping())), now=0)


@pytest.mark.parametrize("cause", ["BackoffLimitExceeded", "MaxFailedIndexesExceeded"])
def test_a_job_that_removes_itself_is_gone_by_design_unless_it_failed(cause):
    body = job(spec={"ttlSecondsAfterFinished": 0})
    ref = manifest(body).ref

    def reasons(chart=body, event_age=None, **seen):
        events = [warning("Job", "migrate", cause, "gave up", event_age or 0)]
        around = {"blue": Surroundings(events=events if event_age else [])}
        snapshot = Snapshot(
            NOW, {}, surroundings=around, applied_at=NOW - timedelta(seconds=9), **seen
        )
        return [each.failure.reason for each in judge(subject("blue", chart), snapshot).waits]

    failed = live(body, conditions=[{"type": "Failed", "status": "True"}])
    assert reasons() == []
    assert reasons(chart=job()) == [Reason.MISSING]
    assert reasons(departed={ref: failed}) == [Reason.JOB_FAILED]
    assert reasons(event_age=5) == [Reason.JOB_FAILED]
    assert reasons(event_age=500) == []


@pytest.mark.parametrize("policy", [{"wait": False}, {"ignore": (ObjectPattern("Deploy*", "w*"),)}])
def test_an_object_that_is_not_waited_for_must_still_exist(policy):
    relaxed, ref = subject("blue", workload(), **policy), manifest(workload()).ref
    assert judge(relaxed, Snapshot(NOW, {ref: live(workload())})).waits == ()
    assert judge(relaxed, Snapshot(NOW, {})).missing == (ref,)
    unreadable = judge(relaxed, Snapshot(NOW, {}, forbidden={ref}))
    assert unreadable.waits == ()
    assert [(each.object, each.summary) for each in unreadable.objects] == [
        (ref, "not checked: no right to read it")
    ]


def test_a_hook_pod_is_running_until_it_ends_even_when_it_is_ready():
    body = thing("v1", "Pod", "seed", spec=pod_spec(restartPolicy="Never"))
    ready = [{"type": "Ready", "status": "True"}]

    def wait(phase):
        return hook_wait(
            manifest(body), live(body, phase=phase, conditions=ready), Snapshot(NOW, {})
        )

    assert wait("Running").failure.reason is Reason.HOOK_RUNNING
    assert wait("Failed").failure.reason is Reason.HOOK_FAILED
    assert wait("Succeeded") is None


def test_a_failed_test_has_its_final_reason_while_helm_still_runs():
    body = thing("v1", "Pod", "smoke", spec=pod_spec(restartPolicy="Never"))
    wait = hook_wait(manifest(body), live(body, phase="Failed"), Snapshot(NOW, {}), "test")
    assert wait.failure.reason is Reason.TEST_FAILED
    assert as_test_failure(wait.failure) == wait.failure


@pytest.mark.parametrize(("role", "warned"), [("hook", True), ("test", False)])
def test_a_hook_without_its_image_says_what_an_undo_does_to_it(role, warned):
    stuck = pod(waiting("ImagePullBackOff"))
    body = {key: value for key, value in stuck.items() if key != "status"}
    failure = hook_wait(manifest(body), stuck, Snapshot(NOW, {}), role).failure
    assert failure.reason is Reason.IMAGE_PULL
    assert ("An undo deletes a hook" in failure.hint) == warned


@pytest.mark.parametrize(("event", "early"), [("pre-install", True), ("post-install", False)])
def test_a_hook_that_lacks_an_object_says_if_it_runs_before_the_chart(event, early):
    body = job(annotations={"helm.sh/hook": event})
    cause = 'error looking up service account blue/app: serviceaccount "app" not found'
    around = Surroundings(events=[warning("Job", "migrate", "FailedCreate", cause)])
    snapshot = Snapshot(NOW, {}, surroundings={"blue": around})
    hint = hook_wait(manifest(body), live(body), snapshot).failure.hint
    assert hint.startswith("Create the ServiceAccount")
    assert ("make that a hook too" in hint) == early


def test_a_suspended_hook_is_not_called_running():
    body = job(spec={"suspend": True})
    assert hook_wait(manifest(body), live(body), Snapshot(NOW, {})).what == "is suspended"


def test_a_hook_is_not_blamed_for_an_image_that_cannot_be_pulled():
    hooks = [manifest(job())]
    pull = of_deployment(pod(waiting("ImagePullBackOff")))[0]
    assert as_deadlock(pull, hooks) == pull
    stall = of_deployment(pod(running(5)))[0]
    assert as_deadlock(stall, []) == stall
    assert as_deadlock(stall, hooks).failure.reason is Reason.HOOK_DEADLOCK


@pytest.mark.parametrize(
    ("gap_from", "blamed"), [(0, Reason.PROGRESSING), (59, Reason.LOOKS_UNHEALTHY)]
)
def test_in_a_soak_a_guess_does_not_use_up_the_grace_of_a_gap(gap_from, blamed):
    ref = manifest(workload("Deployment")).ref
    gap, guess = (Wait(ref, r, "") for r in (Reason.PROGRESSING, Reason.LOOKS_UNHEALTHY))
    grace = SoakGrace(60)
    seen = [grace.exhausted_by([gap, guess] if t >= gap_from else [guess], t) for t in (0, 59, 60)]
    assert [each and each.failure.reason for each in seen] == [None, None, blamed]


def test_an_object_that_may_not_be_read_is_not_taken_for_healthy():
    body = thing("v1", "Service", "web")
    ref = manifest(body).ref
    (wait,) = judge(subject("blue", body), Snapshot(NOW, {}, forbidden={ref})).waits
    assert (wait.failure.reason, wait.failure.object) == (Reason.FORBIDDEN, ref)
    assert StartupGrace(60, changed=False).exhausted_by([wait], 0) is wait


@pytest.mark.parametrize("probed", [True, False])
def test_a_failing_probe_never_advises_turning_health_checks_off(probed):
    event = warning("Pod", "web-0", "Unhealthy", "Readiness probe failed: 503")
    event["involvedObject"]["fieldPath"] = "spec.containers{app}"
    wait, *_ = of_deployment(pod(running(60)), warnings=[event] if probed else [])
    assert "probe's path" in wait.failure.hint
    assert "ignore" not in wait.failure.hint
