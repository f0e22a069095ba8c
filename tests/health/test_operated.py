"""The bare pods and the Jobs of a custom resource whose state is only guessed."""

from datetime import timedelta

import pytest

from fleetdeploy.health.judge import Snapshot, judge
from fleetdeploy.health.settling import Settling
from fleetdeploy.health.waits import Surroundings
from tests.support.seen import NOW, ago, live, looping, pod, running, waiting
from tests.support.workloads import job, manifest, subject, thing

STORE = thing("example.org/v1", "Store", "main")
REF = manifest(STORE).ref
FAILED, COMPLETE = ([{"type": type_, "status": "True"}] for type_ in ("Failed", "Complete"))
PULL = waiting("ImagePullBackOff")


def made(obj, age):
    obj["metadata"]["creationTimestamp"] = ago(age)
    return obj


def bare(container, policy="Always", age=5, owner="main", **status):
    found = made(pod(container, owner), age)
    found["spec"]["restartPolicy"] = policy
    found["status"] |= status
    return found


def task(name, age, conditions=()):
    return made(live(job(name), "main", conditions=list(conditions)), age)


def snapshot(*objects):
    pods = [obj for obj in objects if obj["kind"] == "Pod"]
    around = Surroundings(pods, workloads=[obj for obj in objects if obj["kind"] != "Pod"])
    return Snapshot(
        NOW,
        {REF: live(STORE, phase="Running")},
        surroundings={"blue": around},
        applied_at=NOW - timedelta(seconds=30),
    )


@pytest.mark.parametrize(
    ("objects", "reason"),
    [
        ([bare(looping())], "CrashLoopBackOff"),
        ([bare(PULL)], "ImagePullBackOff"),
        ([bare(running(5))], "LooksUnhealthy"),
        ([bare(looping(), owner="another")], None),
        ([bare(looping(), phase="Failed")], None),
        ([bare(running(5), "Never")], None),
        ([bare(PULL, "Never")], "LooksUnhealthy"),
        ([bare({}, "Never", phase="Failed")], "LooksUnhealthy"),
        ([bare({}, "Never", age=60, phase="Failed")], None),
        ([task("first", 5)], None),
        ([task("first", 5), bare(looping(), "OnFailure", owner="first")], None),
        ([task("first", 5), bare(PULL, "Never", owner="first")], "LooksUnhealthy"),
        ([task("first", 5, FAILED)], "LooksUnhealthy"),
        ([task("first", 60, FAILED)], None),
        ([task("first", 5, FAILED), task("second", 2, COMPLETE)], None),
    ],
)
def test_what_an_operator_runs_counts_unless_it_is_history_or_still_at_work(objects, reason):
    waits = judge(subject("blue", STORE), snapshot(*objects)).waits
    assert (waits[0].reason if waits else None) == reason
    assert not any(wait.final for wait in waits)


def test_an_operator_gets_time_to_replace_a_pod_that_can_never_start():
    seen = snapshot(bare(waiting("InvalidImageName", 'cannot parse "app:1"')))
    settling = Settling(subject("blue", STORE), dict(seen.live), began=0)
    assert [settling.judge(seen, now).waits[0].final for now in (0, 10)] == [False, True]
