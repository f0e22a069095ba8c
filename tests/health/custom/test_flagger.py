"""When a Canary's last result is too old to count."""

from dataclasses import replace

import pytest

from fleetdeploy.health.judge import Snapshot, judge
from fleetdeploy.health.settling import Settling
from tests.support.seen import NOW, live
from tests.support.workloads import manifest, subject, thing, workload

WEB = workload(image="app:2", spec={"replicas": 0})
TRACKED = {"configmap/settings": "1", "secret/login": "1"}
PASSED = {"phase": "Succeeded", "lastPromotedSpec": "old", "trackedConfigs": TRACKED}


def canary(**spec):
    target = {"targetRef": {"kind": "Deployment", "name": "web"}}
    return thing("flagger.app/v1beta1", "Canary", "web", spec=target | spec)


def seen(*bodies, status):
    objects = {manifest(body).ref: live(body) for body in bodies}
    return objects | {manifest(canary()).ref: live(canary(), **status)}


def waits(before, after, earlier=PASSED, status=PASSED, **spec):
    release = subject("blue", *after, canary(**spec))
    snapshot = Snapshot(NOW, seen(*after, status=status))
    settling = Settling(release, seen(*before, status=earlier), began=0, tested=snapshot.live)
    return settling.judge(snapshot, now=600).waits


@pytest.mark.parametrize(
    ("image_before", "promoted", "spec", "reasons"),
    [
        ("app:1", "old", {}, ["LooksUnhealthy"]),
        ("app:1", "new", {}, []),
        ("app:2", "old", {}, []),
        ("app:1", "old", {"suspend": True}, []),
    ],
)
def test_a_canarys_last_result_does_not_count_for_new_pods(image_before, promoted, spec, reasons):
    status = PASSED | {"lastPromotedSpec": promoted}
    found = waits([workload(image=image_before)], [WEB], status=status, **spec)
    assert [wait.reason for wait in found] == reasons


@pytest.mark.parametrize(
    ("kind", "name", "change", "is_tested"),
    [
        ("ConfigMap", "settings", {"data": {"a": "2"}}, True),
        ("ConfigMap", "settings", {"data": None}, True),
        ("Secret", "login", {"data": {"a": "Mg=="}}, True),
        ("ConfigMap", "settings", {}, False),
        ("ConfigMap", "settings", {"binaryData": {"b": "Mg=="}}, False),
        ("ConfigMap", "login", {"data": {"a": "2"}}, False),
    ],
)
def test_only_the_data_that_flagger_tracks_calls_for_a_new_result(kind, name, change, is_tested):
    config = thing("v1", kind, name, data={"a": "1"})
    found = [wait.what for wait in waits([WEB, config], [WEB, config | change])]
    expected = f"Flagger has not noticed the change to {kind}/{name} yet"
    assert found == ([expected] if is_tested else [])


@pytest.mark.parametrize(("applied", "passes"), [("old", False), ("new", True)])
def test_the_end_of_an_earlier_promotion_is_no_new_result(applied, passes):
    earlier = PASSED | {"phase": "Finalising", "lastAppliedSpec": "old"}
    found = waits([workload()], [WEB], earlier, PASSED | {"lastAppliedSpec": applied})
    assert (not found) is passes


@pytest.mark.parametrize(
    ("interval", "needed"), [(None, 70), ("15s", 25), ("2m", 130), ("1m30s", 100)]
)
def test_after_a_run_was_cut_off_flagger_gets_one_interval_to_notice(interval, needed):
    body = canary(analysis={"interval": interval})
    snapshot = Snapshot(NOW, {manifest(body).ref: live(body, **PASSED)})
    settling = Settling(subject("blue", body), before={}, began=0)
    assert [wait.settling for wait in settling.judge(snapshot, needed - 1).waits] == [True]
    assert settling.judge(snapshot, needed).waits == ()


def test_a_canary_of_another_release_may_be_deleted():
    release = replace(subject("blue", canary()), optional={manifest(canary()).ref})
    assert judge(release, Snapshot(NOW, {})).waits == ()
