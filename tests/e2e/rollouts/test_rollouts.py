"""Waves, limits, windows and shards, through the real command."""

import json
import signal
from collections import Counter
from datetime import UTC, datetime, timedelta

import pytest

from tests.support.charts import DEPLOYMENT
from tests.tui.pseudo_terminal import PseudoTerminal

CANARY = {"name": "canary", "selector": "cluster=east"}
BROKEN = {"values": {"image": "Not An Image"}}
# A pod with these values is ready once `open_gate` has been called for its namespace.
GATED = {"values": {"podAnnotations": {"lab.fleetdeploy.io/needs-job": "gate"}}}


@pytest.fixture
def write(lab, fleet, write_chart, unique):
    """One target on east and one on west, unless `namespaces` says otherwise."""
    chart = write_chart({"web.yaml": DEPLOYMENT})

    def write(rollout, east=None, west=None, **top):
        clusters = [{"name": "east", **(east or {})}, {"name": "west", **(west or {})}]
        usual = {"chart": chart, "namespaces": [unique]}
        fleet.write({**usual, "clusters": clusters, "rollout": rollout, **top})

    return write


def open_gate(cluster, namespace):
    pod = {"restartPolicy": "Never", "containers": [{"name": "gate", "image": "gate:1"}]}
    job = {"metadata": {"name": "gate"}, "spec": {"template": {"spec": pod}}}
    cluster.create_namespace(namespace)
    cluster.apply({"apiVersion": "batch/v1", "kind": "Job", **job}, namespace)


def events(output, *kinds):
    lines = (line for line in output.splitlines(True) if line[0] == "{" and line[-1] == "\n")
    return [event for event in map(json.loads, lines) if event.get("event") in kinds]


def endings(result):
    """By cluster, for inventories with one target on each."""
    return {t["cluster"]: (t["state"], t["reason"]) for t in result.json["targets"]}


def test_both_limits_hold_and_a_slow_cluster_starves_no_other(
    write, fleet, east, unique, eventually
):
    namespaces = [f"{unique}-{n}" for n in range(3)]
    write({"parallel": 3, "perCluster": 2}, east=GATED, namespaces=namespaces)
    process = fleet.start("run", "-o", "jsonl")
    eventually(lambda: len(events(process.output(), "TargetFinished")) == 3, timeout=120)
    finished = {e["outcome"]["target"] for e in events(process.output(), "TargetFinished")}
    assert finished == {f"west/{namespace}" for namespace in namespaces}
    assert sum(bool(east.get("Namespace", namespace)) for namespace in namespaces) == 2

    for namespace in namespaces:
        open_gate(east, namespace)
    busy, peaks = Counter(), Counter()
    for event in events(process.finish().expect(0).stdout, "TargetStarted", "TargetFinished"):
        cluster = event.get("outcome", event)["target"].split("/")[0]
        busy[cluster] += 1 if event["event"] == "TargetStarted" else -1
        peaks |= busy + Counter(all=busy.total())
    assert (peaks["all"], peaks["east"]) == (3, 2)


def test_a_failed_canary_leaves_the_rest_untouched(write, fleet, west, unique):
    write({"waves": [CANARY]}, **BROKEN)
    assert endings(fleet.json("run").expect(1)) == {
        "east": ("rolled-back", "InvalidImageName"),
        "west": ("skipped", "FailureBudgetSpent"),
    }
    assert west.get("Namespace", unique) is None


def test_a_target_that_goes_bad_during_its_soak_is_undone_and_halts_the_rollout(
    write, fleet, east, west, unique, eventually
):
    write({"waves": [{**CANARY, "soak": "1h"}]})
    process = fleet.start("run", "-o", "jsonl")
    eventually(lambda: events(process.output(), "WaveSoaking"))
    (pod,) = east.list("Pod", unique)
    crash = {"metadata": {"annotations": {"lab.fleetdeploy.io/crash-after": "0"}}}
    east.patch("Pod", pod["metadata"]["name"], unique, crash)

    outcomes = [e["outcome"] for e in events(process.finish().expect(1).stdout, "TargetFinished")]
    assert [outcome["state"] for outcome in outcomes] == ["deployed", "rolled-back", "skipped"]
    assert east.releases(unique) == []
    assert west.get("Namespace", unique) is None


def test_a_rerun_repeats_a_soak_until_one_has_been_completed(
    write, fleet, west, unique, eventually
):
    write({"waves": [{**CANARY, "soak": "1h"}]})
    process = fleet.start("run", "-o", "jsonl")
    eventually(lambda: events(process.output(), "WaveSoaking"))
    process.send_signal(signal.SIGINT)
    process.finish().expect(130)
    assert west.get("Namespace", unique) is None

    write({"waves": [{**CANARY, "soak": "1s"}]})
    assert events(fleet.run("run", "-o", "jsonl").expect(0).stdout, "WaveSoaking")
    assert not events(fleet.run("run", "-o", "jsonl").expect(0).stdout, "WaveSoaking")


def test_a_wave_waits_for_approval_only_while_it_has_changes(write, fleet, west, unique):
    write({"waves": [CANARY, {"name": "prod", "selector": "cluster=west", "approve": True}]})
    assert endings(fleet.json("run").expect(5)) == {
        "east": ("deployed", None),
        "west": ("deferred", "AwaitingApproval"),
    }
    assert west.get("Namespace", unique) is None
    approved = fleet.json("run", "--approve", "prod").expect(0)
    assert endings(approved) == {"east": ("unchanged", None), "west": ("deployed", None)}
    fleet.run("run").expect(0)


def test_a_closed_window_defers_its_cluster_and_later_waves(write, fleet, east, unique):
    opens = datetime.now(UTC) + timedelta(hours=6)
    window = {"cron": f"0 {opens.hour} * * *", "duration": "1h"}
    write({"waves": [CANARY]}, east={"windows": [window]})
    result = fleet.json("run").expect(5)
    assert endings(result) == {
        "east": ("deferred", "WindowClosed"),
        "west": ("deferred", "EarlierWaveWaiting"),
    }
    assert all(f"{opens:%Y-%m-%d %H}:00 UTC" in t["message"] for t in result.json["targets"])
    assert east.get("Namespace", unique) is None
    fleet.run("run", "--ignore-windows").expect(0)


def test_a_freeze_defers_every_change_and_gives_its_reason(write, fleet, east, unique):
    today = datetime.now(UTC).date()
    freeze = {"from": str(today), "to": str(today + timedelta(days=1)), "reason": "stocktaking"}
    write({}, schedule={"freezes": [freeze]})
    output = fleet.run("run").expect(5).output
    assert "stocktaking" in output
    assert f"{today + timedelta(days=2)} 00:00 UTC" in output
    assert east.get("Namespace", unique) is None


def test_two_shards_finish_together_and_the_later_wave_waits_for_the_others_soak(
    write, fleet, eventually
):
    write({"waves": [{**CANARY, "soak": "2s"}]})
    later = fleet.start("run", "--shard", "1/2", "-o", "jsonl")
    eventually(lambda: "waits for shard 0/2" in later.output())
    first = fleet.run("run", "--shard", "0/2", "-o", "jsonl").expect(0)

    (soak,) = events(first.stdout, "WaveSoaking")
    (start,) = events(later.finish().expect(0).stdout, "TargetStarted")
    assert start["target"].startswith("west/")
    assert datetime.fromisoformat(start["at"]) >= datetime.fromisoformat(soak["until"])


def test_both_shards_halt_when_a_canary_fails_in_one(write, fleet, west, unique):
    write({"waves": [CANARY]}, **BROKEN)
    job = {"FLEETDEPLOY_RUN_ID": unique}
    shards = [fleet.start("run", "--shard", f"{n}/3", "-o", "json", env=job) for n in range(3)]
    assert endings(shards[0].finish().expect(1)) == {"east": ("rolled-back", "InvalidImageName")}
    assert endings(shards[1].finish().expect(1)) == {"west": ("skipped", "FailureBudgetSpent")}
    assert endings(shards[2].finish().expect(0)) == {}
    assert west.get("Namespace", unique) is None


def test_a_plan_that_is_declined_in_one_shard_halts_the_other(
    write, fleet, lab, eventually, monkeypatch
):
    monkeypatch.setenv("FLEETDEPLOY_HELM", str(lab.helm(4)))
    write({"waves": [CANARY]})
    later = fleet.start("run", "--shard", "1/2", "-o", "jsonl")
    eventually(lambda: "waits for shard 0/2" in later.output())

    flags = ["--shard", "0/2", "-o", "plain"]
    with PseudoTerminal("fleetdeploy", "run", fleet.inventory, *flags) as terminal:
        terminal.answer("Start?", b"n\n")
        assert terminal.wait() == 130

    assert "shard 0/2 withdrew: its plan was not confirmed" in later.finish().expect(1).stdout


def test_a_shard_gives_up_on_one_that_never_reports(write, fleet):
    write({"waves": [CANARY], "shardTimeout": "1s"})
    result = fleet.json("run", "--shard", "1/2").expect(1)
    assert endings(result) == {"west": ("skipped", "ShardSilent")}
