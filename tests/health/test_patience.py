"""How long a change takes to count, for containers with no probe and for custom resources."""

import pytest

from fleetdeploy.health.judge import Snapshot, judge
from fleetdeploy.health.patience import StartupGrace
from fleetdeploy.health.settling import Settling, ready_before
from fleetdeploy.health.waits import Surroundings
from fleetdeploy.model.fleet import HealthRule
from fleetdeploy.model.reasons import Disposition
from tests.support.seen import NOW, ago, live, pod, running, warning
from tests.support.statuses import needs_cel
from tests.support.workloads import PROBE, manifest, subject, thing, workload


def reviews(body, obj, before=None, around=None, **policy):
    """The judgements at the first look, and when the default settle is over."""
    release = subject("blue", body, **policy)
    surroundings = {"blue": around or Surroundings()}
    snapshot = Snapshot(NOW, {manifest(body).ref: obj}, surroundings=surroundings)
    settling = Settling(release, before or {}, began=0)
    return [settling.judge(snapshot, now) for now in (0, 10)]


def waits(uptime, probe=None, container=None, event=None, ready_for=None, **policy):
    body = workload("ReplicaSet", probe=probe, container=container)
    pods = [] if uptime is None else [pod(running(uptime, ready=True), "web")]
    for each in pods:
        each["spec"] = body["spec"]["template"]["spec"]
        if ready_for is not None:
            ready = {"type": "ContainersReady", "status": "True"}
            each["status"]["conditions"] = [ready | {"lastTransitionTime": ago(ready_for)}]
    events = [warning("Pod", "web-0", *event)] if event else []
    for each in events:
        each["involvedObject"]["fieldPath"] = "spec.containers{app}"
    obj, around = live(body, replicas=1, availableReplicas=1), Surroundings(pods, events=events)
    return [bool(each.waits) for each in reviews(body, obj, around=around, **policy)]


@pytest.mark.parametrize(
    ("given", "expected"),
    [
        ({"uptime": 1}, [True, False]),
        ({"uptime": 11}, [False, False]),
        ({"uptime": 15, "ready_for": 9}, [True, False]),
        ({"uptime": 15, "ready_for": 11}, [False, False]),
        ({"uptime": 15, "ready_for": 1, "container": {"startupProbe": PROBE}}, [False, False]),
        ({"uptime": 1, "probe": PROBE}, [False, False]),
        ({"uptime": 1, "settle": 0}, [False, False]),
        ({"uptime": 1, "wait": False}, [False, False]),
        ({"uptime": None}, [True, False]),
        ({"uptime": -3600}, [True, False]),
        ({"uptime": 11, "container": {"livenessProbe": {"periodSeconds": 10}}}, [True, True]),
        ({"uptime": 11, "container": {"livenessProbe": {"periodSeconds": 60}}}, [False, False]),
        ({"uptime": 20, "event": ("Unhealthy", "Liveness probe failed", 5)}, [True, True]),
        ({"uptime": 40, "event": ("Unhealthy", "Liveness probe failed", 30)}, [False, False]),
        ({"uptime": 40, "event": ("Killing", "will be restarted", 30)}, [True, True]),
        ({"uptime": 40, "event": ("Killing", "will be restarted", 50)}, [False, False]),
    ],
)
def test_a_container_with_no_readiness_probe_must_have_stayed_up(given, expected):
    assert waits(**given) == expected


def widget(generation, type_=None, status="True", **fields):
    conditions = {"conditions": [{"type": type_, "status": status}]} if type_ else {}
    body = thing("example.org/v1", "Widget", "w", status={**conditions, **fields})
    body["metadata"] |= {"uid": "w", "generation": generation}
    return body


@pytest.mark.parametrize(
    ("before", "after", "expected"),
    [
        (None, widget(1), ["waits", "noted"]),
        (None, widget(1, "Ready"), ["passes", "passes"]),
        (None, widget(1, "Ready", "False"), ["unhealthy", "unhealthy"]),
        (widget(1), widget(1), ["passes", "passes"]),
        (widget(1, "Ready", "False"), widget(1, "Ready", "False"), ["old", "old"]),
        (widget(1, "Ready", "False"), widget(2, "Ready", "False"), ["old", "old"]),
        (widget(1, "Ready"), widget(2, "Ready"), ["waits", "noted"]),
        (widget(1, "Stalled"), widget(2, "Stalled"), ["old", "old"]),
        (widget(1, "Reconciling"), widget(2, "Reconciling"), ["old", "old"]),
        (widget(1, "Ready"), widget(2, "Ready", "False"), ["unhealthy", "unhealthy"]),
        (widget(1, "Ready", "False"), widget(2, "Ready"), ["passes", "passes"]),
        (widget(1, "Ready"), widget(2, "Ready", observedGeneration=2), ["passes", "passes"]),
        (
            widget(1, "Ready", observedGeneration=1),
            widget(2, "Ready", observedGeneration=1),
            ["unhealthy", "unhealthy"],
        ),
    ],
)
def test_a_custom_resource_is_judged_on_what_is_said_of_this_change(before, after, expected):
    def result(judgement):
        if judgement.waits and judgement.waits[0].failure.disposition is Disposition.LEAVE:
            return "old"
        if judgement.waits:
            return "waits" if judgement.waits[0].settling else "unhealthy"
        return "noted" if "Widget/w" in "".join(judgement.notes) else "passes"

    assert list(map(result, reviews(after, after, {manifest(after).ref: before}))) == expected


def test_an_old_failure_never_undoes_even_with_no_time_to_settle():
    after = widget(2, "Stalled")
    before = {manifest(after).ref: widget(1, "Stalled")}
    for judgement in reviews(after, after, before, settle=0):
        (wait,) = judgement.waits
        assert (wait.failure.reason, wait.final) == ("LooksUnhealthy", False)
        assert "has stalled" in wait.failure.message


RULE = HealthRule("example.org", "Widget", current="status.up", failed="!status.up")


@needs_cel
@pytest.mark.parametrize(
    ("before", "looks", "gives_up"),
    [
        (widget(1, up=True), {0: False, 59: False}, False),
        (widget(1, up=True), {0: False, 60: False}, True),
        (widget(1, up=True), {0: False, 30: True, 31: False, 60: False}, False),
        (widget(1, up=False), {0: False, 600: False}, False),
        (None, {0: False, 600: False}, False),
    ],
)
def test_a_rules_failed_must_last_and_spares_what_was_never_ready(before, looks, gives_up):
    release, ref = subject("blue", widget(2), rules=(RULE,)), manifest(widget(2)).ref
    patience = StartupGrace(60, changed=True, was_ready=ready_before(release, {ref: before}))
    for now, up in looks.items():
        judgement = judge(release, Snapshot(NOW, {ref: widget(2, up=up)}))
        wait = patience.exhausted_by(judgement.waits, now)
    assert bool(wait) == gives_up
