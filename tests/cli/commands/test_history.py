import json
from itertools import takewhile

import anyio
import pytest

from fleetdeploy.journal import writer
from fleetdeploy.model.events import TargetStarted
from fleetdeploy.model.outcome import State
from tests.support import streams


@pytest.fixture
def recorded(isolated_environment):
    for events in (streams.success("20270104-090000-0001"), streams.failure()):
        anyio.run(writer.record, streams.batches(events), pytest.fail)


def test_an_empty_history_says_so(fleet):
    assert "No runs" in fleet.run("history").expect(0).stdout


def test_runs_are_listed_newest_first(fleet, recorded):
    header, newest, oldest = fleet.run("history").expect(0).stdout.splitlines()
    assert header.startswith("RUN ")
    assert newest.startswith(streams.RUN)
    assert newest.endswith("failed     2 rolled back, 1 skipped")
    assert "succeeded" in oldest
    assert fleet.json("history", "--limit", "1").json["runs"] == [
        {
            "run": streams.RUN,
            "command": "run",
            "inventory": "fleet.yaml",
            "name": "shop",
            "chart": "web 1.2.0",
            "started": "2027-01-05T02:15:00+00:00",
            "finished": "2027-01-05T02:16:10+00:00",
            "result": "failed",
            "exitCode": 1,
            "counts": {"rolled-back": 2, "skipped": 1},
        }
    ]


def test_targets_that_an_unfinished_run_has_not_reached_are_not_called_skipped(
    fleet, isolated_environment
):
    planned = takewhile(lambda event: not isinstance(event, TargetStarted), streams.success())
    anyio.run(writer.record, streams.batches(list(planned)), pytest.fail)
    assert fleet.run("history").expect(0).stdout.endswith("unfinished  3 not started\n")


def test_an_unfinished_run_counts_skipped_targets_apart_from_those_not_started(
    fleet, isolated_environment
):
    planned = streams.opening(*map(streams.target, ("east/blue", "east/green", "west/blue")))
    events = [*planned, streams.finished("east/blue", State.SKIPPED, 2)]
    anyio.run(writer.record, streams.batches(events), pytest.fail)
    assert fleet.run("history").expect(0).stdout.endswith("  1 skipped, 2 not started\n")
    assert fleet.json("history").json["runs"][0]["counts"] == {"skipped": 3}


def test_a_prefix_shows_one_run_with_its_evidence_in_every_format(fleet, recorded):
    assert "| fatal: no such host" in fleet.run("history", "20270105").expect(0).stdout
    assert fleet.json("history", "20270105").states["east/blue"] == "rolled-back"
    lines = fleet.run("history", "20270105", "-o", "jsonl").stdout.splitlines()
    assert json.loads(lines[-1])["exitCode"] == 1


@pytest.mark.parametrize(("prefix", "cause"), [("2027", "2 runs start with"), ("%", "no run")])
def test_a_prefix_must_match_exactly_one_run(fleet, recorded, prefix, cause):
    result = fleet.json("history", prefix).expect(2)
    assert cause in result.json["errors"][0]["message"]
    assert result.stderr.startswith(f"error: {cause}")
