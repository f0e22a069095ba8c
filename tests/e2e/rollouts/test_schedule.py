"""`schedule`, with real firings. To spare the wait for one, a test makes it look missed."""

import json
import os
import signal
from datetime import UTC, datetime, timedelta

import psutil
import pytest

from fleetdeploy.system.files import state_dir
from tests.support.charts import DEPLOYMENT
from tests.support.notifications import receiving

CANARY = {"name": "canary", "selector": "cluster=east"}
LATER = {"cron": f"0 {(datetime.now(UTC).hour + 12) % 24} * * *"}
ENDED = "The run ended with exit code"


@pytest.fixture
def write(lab, fleet, write_chart, unique):
    usual = {
        "chart": write_chart({"web.yaml": DEPLOYMENT}),
        "namespaces": [unique],
        "clusters": ["east"],
        "schedule": LATER,
    }
    return lambda **top: fleet.write({**usual, **top})


@pytest.fixture
def miss_firings(eventually):
    """Leaves the state as a week of downtime would."""

    def miss():
        (file,) = eventually(lambda: list(state_dir().glob("schedules/*.json")))
        settled = (datetime.now(UTC) - timedelta(days=7)).isoformat()
        draft = file.with_suffix(".test")
        draft.write_text(json.dumps({**json.loads(file.read_text()), "settled": settled}))
        draft.replace(file)

    return miss


@pytest.fixture
def webhook():
    with receiving("hook", 204) as receiver:
        yield receiver


def test_a_firing_whose_secret_command_fails_tells_the_webhook(
    write, fleet, unique, eventually, miss_firings, webhook
):
    url, bodies = webhook
    (vault := fleet.folder / "vault").write_text("s3cret-value")
    secrets = {"pw": {"command": ["cat", vault]}}
    write(secrets=secrets, values={"pw": "${{ secrets.pw }}"}, notify=[{"url": url}])
    schedule = fleet.start("schedule", env={"no_proxy": "127.0.0.1"})
    eventually(lambda: "Next firing" in schedule.output())

    vault.unlink()
    miss_firings()

    eventually(lambda: f"{ENDED} 2" in schedule.output(), 120)
    (body,) = bodies
    assert (body["result"], body["name"]) == ("failed", unique)
    assert body["text"].startswith(unique) and "cat" in body["errors"][0]


@pytest.mark.extended
def test_two_processes_catch_up_once_and_a_failed_change_waits_for_other_inputs(
    write, fleet, east, west, unique, eventually, miss_firings
):
    staged = {"clusters": ["east", "west"], "rollout": {"waves": [CANARY]}}
    write(**staged, values={"image": "Not An Image"})
    both = [fleet.start("schedule", env={"FLEETDEPLOY_RUN_ID": "same"}) for _ in range(2)]
    eventually(lambda: all("Next firing" in each.output() for each in both))

    def fire(code, nth):
        miss_firings()
        eventually(lambda: "".join(p.output() for p in both).count(f"{ENDED} {code}") == nth, 120)
        eventually(lambda: all("Next firing" in p.output().splitlines()[-1] for p in both))

    def marks():
        records = east.list("ConfigMap", "fleetdeploy", f"fleetdeploy.io/inventory={unique}")
        return [record["metadata"]["resourceVersion"] for record in records]

    fire(1, 1)
    before = marks()
    fire(1, 2)
    assert "have failed here before" in both[0].output() + both[1].output()
    assert before and marks() == before
    assert west.get("Namespace", unique) is None

    write(**staged)
    fire(0, 1)
    assert [release["status"] for release in west.releases(unique)] == ["deployed"]
    runs = fleet.json("history", inventory=False).expect(0).json["runs"]
    assert [run["result"] for run in runs] == ["succeeded", "failed", "failed"]
    both[0].send_signal(signal.SIGINT)
    both[0].finish().expect(130)


@pytest.mark.extended
def test_it_outlives_a_broken_edit_and_continues_when_the_window_opens(
    write, fleet, east, unique, eventually, miss_firings
):
    opens = datetime.now(UTC) + timedelta(hours=6)
    window = {"cron": f"0 {opens.hour} * * *", "duration": "1h"}
    write(clusters=[{"name": "east", "windows": [window]}])
    process = fleet.start("schedule")
    miss_firings()
    eventually(lambda: f"continue: {opens:%a %Y-%m-%d %H}:00 UTC" in process.output(), 120)
    assert east.get("Namespace", unique) is None

    fleet.write("clusters: [")
    eventually(lambda: "the schedule stays as it was" in process.output())
    write(clusters=[{"name": "east", "windows": [{**window, "duration": "24h"}]}])
    eventually(lambda: f"{ENDED} 0" in process.output(), 120)
    assert len(east.releases(unique)) == 1

    write(schedule={"cron": "7 7 29 2 *"})
    eventually(lambda: "-02-29 07:07 UTC" in process.output())
    assert process.output().count(ENDED) == 2


def test_it_survives_a_crash_owes_a_stopped_run_and_does_not_overlap_an_orphan(
    write, fleet, east, unique, eventually, miss_firings
):
    write(rollout={"waves": [{**CANARY, "soak": "1h"}]}, clusters=["east", "west"])
    process = fleet.start("schedule")
    miss_firings()
    (child,) = eventually(psutil.Process(process.pid).children)
    os.kill(child.pid, signal.SIGKILL)
    eventually(lambda: "Next firing" in process.output().partition(f"{ENDED} 137")[2])

    miss_firings()
    eventually(lambda: east.list("Pod", unique), 120)
    process.send_signal(signal.SIGTERM)
    assert f"{ENDED} 143" in process.finish().expect(143).stdout
    restarted = fleet.start("schedule")
    (orphan,) = eventually(psutil.Process(restarted.pid).children)
    try:
        assert "Catching up" in restarted.output()
        restarted.kill()
        restarted.wait()
        successor = fleet.start("schedule")
        eventually(lambda: "Waiting for another" in successor.output())
    finally:
        orphan.terminate()


def test_a_firing_rolls_out_the_selected_releases_of_a_stack(
    lab, fleet, write_chart, unique, eventually, miss_firings
):
    chart = write_chart({"web.yaml": DEPLOYMENT})
    releases = {"db": {"chart": chart}, "app": {"chart": chart, "needs": ["db"]}}
    inventory = {"name": unique, "releases": releases | {"other": {"chart": chart}}}
    fleet.write(inventory | {"namespaces": [unique], "clusters": ["east"], "schedule": LATER})
    schedule = fleet.start("schedule", "-r", "app", "-r", "db", "--message", "-nightly")
    eventually(lambda: "Next firing" in schedule.output())
    miss_firings()
    eventually(lambda: f"{ENDED} 0" in schedule.output(), 120)

    (run,) = fleet.json("history", inventory=False).json["runs"]
    states = fleet.json("history", run["run"], inventory=False).states
    assert states == {f"east/{unique}:db": "deployed", f"east/{unique}:app": "deployed"}
    changes = fleet.run("history", "-o", "json", "--inventory").json["changes"]
    assert [change["message"] for change in changes] == ["-nightly", "-nightly"]
