"""`rollback` undoes one run, by what the clusters remember."""

import json

import pytest

from tests.support.cases import BROKEN, KEEP, config_map, endings, hook
from tests.support.workloads import claim


def version(number):
    return config_map("settings", version=str(number))


@pytest.fixture
def run(cases):
    def run(name, wanted, code=0, **rollout):
        cases.write(wanted, **rollout)
        cases.run("run", code=code, env={"FLEETDEPLOY_RUN_ID": name})

    return run


@pytest.fixture
def version_of(cases):
    return lambda case: int(cases.get(case, "ConfigMap", "settings")["data"]["version"])


def test_a_run_is_undone_in_reverse_from_another_machine(
    run, cases, fleet, version_of, tmp_path, helm_major
):
    existing = ("canary", "main", "changed", "removed")
    run("first", {case: [version(1)] for case in existing})
    second = {case: [version(2)] for case in existing}
    waves = [{"name": "canary", "selector": f"namespace={cases.namespace('canary')}"}]
    run("second", {**second, "added": [version(2), claim()]}, waves=waves)
    cases.helm("changed", "upgrade", version(3))
    cases.helm("removed", "uninstall", flags=["--keep-history"])
    # The target that the run added is no longer listed.
    cases.write(second)
    env = {"FLEETDEPLOY_STATE_DIR": tmp_path / "no-journal"}

    refused = cases.run("rollback", "--yes", code=3, env=env)
    assert "PersistentVolumeClaim/data would be deleted" in refused["added"]["message"]
    assert version_of("main") == 2

    result = fleet.run("rollback", "--yes", "--allow-data-loss", "-o", "jsonl", env=env).expect(1)
    events = [json.loads(line) for line in result.stdout.splitlines()]
    finished = [e["outcome"] for e in events if e.get("event") == "TargetFinished"]
    states = {each["target"].rpartition("-")[2]: each["state"] for each in finished}
    assert states == {
        "changed": "blocked",
        "removed": "blocked",
        "added": "removed",
        "main": "deployed",
        "canary": "deployed",
    }
    order = [e["event"] for e in events if e.get("event") in ("TargetStarted", "TargetFinished")]
    assert (order[-2], list(states)[-1]) == ("TargetStarted", "canary")
    assert [version_of(case) for case in existing[:3]] == [1, 1, 3]
    assert cases.statuses("removed")[-1] == "uninstalled"
    assert not cases.get("added", "PersistentVolumeClaim", "data")


def test_a_repeated_rollback_goes_no_further_back_unless_a_run_is_named(
    run, cases, fleet, version_of
):
    run("first", {"web": [version(1)]})
    run("second", {"web": [version(2)]})
    run("third", {"web": [version(3), BROKEN, KEEP]}, code=1)
    too_early = cases.run("rollback", "--yes", "--run", "second", code=1)
    assert endings(too_early) == {"web": "blocked ChangedSince"}

    assert endings(cases.run("rollback", "--yes")) == {"web": "deployed"}
    assert endings(cases.run("rollback", "--yes")) == {"web": "unchanged"}
    assert version_of("web") == 2
    cases.run("rollback", "--yes", "--run", "second")
    assert version_of("web") == 1
    unknown = fleet.run("rollback", "--yes", "--run", "fourth").expect(2)
    assert "third, second" in unknown.output


def test_a_rollback_that_was_interrupted_is_finished_by_the_next(
    run, cases, fleet, version_of, eventually
):
    run("first", {"web": [version(1), hook("pre-rollback", fate={"needs-job": "gate"})]})
    run("second", {"web": [version(2)]})
    process = fleet.start("rollback", "--yes")
    eventually(lambda: cases.get("web", "Job", "hook"))
    process.terminate()
    process.finish().expect(143)
    assert (cases.statuses("web")[-1], version_of("web")) == ("failed", 2)

    cases.open_gate("web")
    assert endings(cases.run("rollback", "--yes")) == {"web": "deployed"}
    assert version_of("web") == 1
