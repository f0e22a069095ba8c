import pytest

from fleetdeploy.health.idle_images import idle_images, images_to_serve
from fleetdeploy.model.fleet import ObjectPattern
from fleetdeploy.model.record import image_mark
from tests.support.seen import live
from tests.support.workloads import job, manifest, subject, workload

PARKED, DAEMONS = workload(spec={"replicas": 0}), workload("DaemonSet")
ON_DELETE = workload("StatefulSet", spec={"updateStrategy": {"type": "OnDelete"}})
CASES = {
    "running": ([workload()], live(workload(), updatedReplicas=1), {}, None),
    "parked": ([PARKED], live(PARKED), {}, "has 0 replicas"),
    "parked, but scaled up": ([PARKED], live(workload(), updatedReplicas=1), {}, None),
    "autoscaled to 0": ([workload()], live(PARKED), {}, None),
    "parked beside a Job": ([PARKED, job()], None, {}, "has 0 replicas"),
    "parked beside a server": ([PARKED, workload(name="other")], None, {}, None),
    "old pods": ([ON_DELETE], live(ON_DELETE, replicas=1), {}, "updated none"),
    "a new pod": ([ON_DELETE], live(ON_DELETE, updatedReplicas=1), {}, None),
    "no node": ([DAEMONS], live(DAEMONS), {}, "no node"),
    "not waited for": ([workload()], None, {"wait": False}, "health.wait"),
    "ignored": ([workload()], None, {"ignore": (ObjectPattern("Deployment"),)}, "health.ignore"),
    "a Job that is not waited for": ([job()], None, {"wait": False}, None),
}


@pytest.mark.parametrize(("bodies", "first", "policy", "words"), CASES.values(), ids=CASES)
def test_an_image_is_idle_if_none_of_its_workloads_is_seen_to_run_it(bodies, first, policy, words):
    seen = {manifest(bodies[0]).ref: first} if first else {}
    idle = idle_images(subject("blue", *bodies, **policy), seen)
    assert words in idle[image_mark("app:1")] if words else not idle


@pytest.mark.parametrize(
    ("body", "nodes", "policy", "serves"),
    [
        (workload(), None, {}, True),
        (ON_DELETE, None, {}, True),
        (PARKED, None, {}, False),
        (workload(), None, {"wait": False}, False),
        (job(), None, {}, False),
        (DAEMONS, 2, {}, True),
        (DAEMONS, 0, {}, False),
        (DAEMONS, None, {}, False),
    ],
)
def test_a_target_serves_only_what_is_certain_to_keep_running(body, nodes, policy, serves):
    seen = {} if nodes is None else {manifest(body).ref: live(body, desiredNumberScheduled=nodes)}
    assert images_to_serve(subject("blue", body, **policy), seen) == (
        {"app:1"} if serves else set()
    )
