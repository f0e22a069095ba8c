"""`rollback` undoes one run, by what the clusters remember."""

import json
from types import SimpleNamespace

import pytest

from tests.support.cases import BROKEN, KEEP, config_map, endings, hook
from tests.support.one_run import OneRunPerHelm, once
from tests.support.workloads import claim


def version(number):
    return config_map("settings", version=str(number))


def run(cases, run_id, wanted, code=0, **settings):
    cases.write(wanted, **settings)
    cases.run("run", code=code, env={"FLEETDEPLOY_RUN_ID": run_id})


def version_of(cases, case):
    return int(cases.get(case, "ConfigMap", "settings")["data"]["version"])


class TestRollbackFromAnotherMachine(OneRunPerHelm):
    @once
    def refused(cases, tmp_path, monkeypatch, unique):
        existing = ("canary", "main", "changed", "removed")
        run(cases, "first", {case: [version(1)] for case in existing}, name=unique)
        second = {case: [version(2)] for case in existing}
        waves = [{"name": "canary", "selector": f"namespace={cases.namespace('canary')}"}]
        run(cases, "second", {**second, "added": [version(2), claim()]}, name=unique, waves=waves)
        cases.helm("changed", "upgrade", version(3))
        cases.helm("removed", "uninstall", flags=["--keep-history"])
        # The target that the run added is no longer listed.
        cases.write(second, name=unique)
        monkeypatch.setenv("FLEETDEPLOY_STATE_DIR", str(tmp_path / "no-journal"))
        targets = cases.run("rollback", "--yes", code=3)
        return SimpleNamespace(targets=targets, main=version_of(cases, "main"))

    @once
    def events(refused, fleet):
        result = fleet.run("rollback", "--yes", "--allow-data-loss", "-o", "jsonl").expect(1)
        return [json.loads(line) for line in result.stdout.splitlines()]

    @once
    def states(events):
        finished = [e["outcome"] for e in events if e.get("event") == "TargetFinished"]
        return {each["target"].rpartition("-")[2]: each["state"] for each in finished}

    def test_a_claim_that_would_be_deleted_stops_it_all(self, refused):
        assert "PersistentVolumeClaim/data would be deleted" in refused.targets["added"]["message"]
        assert refused.main == 2

    @pytest.mark.parametrize("case", ["canary", "main"])
    def test_an_upgrade_is_undone(self, states, cases, case):
        assert (states[case], version_of(cases, case)) == ("deployed", 1)

    def test_an_install_is_removed_though_it_is_no_longer_listed(self, states, cases):
        assert states["added"] == "removed"
        assert not cases.get("added", "PersistentVolumeClaim", "data")

    def test_a_release_that_has_changed_since_is_left_alone(self, states, cases):
        assert (states["changed"], version_of(cases, "changed")) == ("blocked", 3)

    def test_a_release_that_was_uninstalled_since_is_left_alone(self, states, cases):
        assert (states["removed"], cases.statuses("removed")[-1]) == ("blocked", "uninstalled")

    def test_the_waves_go_in_reverse(self, events, states):
        order = [
            e["event"] for e in events if e.get("event") in ("TargetStarted", "TargetFinished")
        ]
        assert (order[-2], list(states)[-1], len(states)) == ("TargetStarted", "canary", 5)


def test_a_repeated_rollback_goes_no_further_back_unless_a_run_is_named(cases, fleet):
    run(cases, "first", {"web": [version(1)]})
    run(cases, "second", {"web": [version(2)]})
    run(cases, "third", {"web": [version(3), BROKEN, KEEP]}, code=1)
    too_early = cases.run("rollback", "--yes", "--run", "second", code=1)
    assert endings(too_early) == {"web": "blocked ChangedSince"}

    assert endings(cases.run("rollback", "--yes")) == {"web": "deployed"}
    assert endings(cases.run("rollback", "--yes")) == {"web": "unchanged"}
    assert version_of(cases, "web") == 2
    cases.run("rollback", "--yes", "--run", "second")
    assert version_of(cases, "web") == 1
    unknown = fleet.run("rollback", "--yes", "--run", "fourth").expect(2)
    assert "third, second" in unknown.output


def test_a_rollback_that_was_interrupted_is_finished_by_the_next(cases, fleet, eventually):
    run(cases, "first", {"web": [version(1), hook("pre-rollback", fate={"needs-job": "gate"})]})
    run(cases, "second", {"web": [version(2)]})
    process = fleet.start("rollback", "--yes")
    eventually(lambda: cases.get("web", "Job", "hook"))
    process.terminate()
    process.finish().expect(143)
    assert (cases.statuses("web")[-1], version_of(cases, "web")) == ("failed", 2)

    cases.open_gate("web")
    assert endings(cases.run("rollback", "--yes")) == {"web": "deployed"}
    assert version_of(cases, "web") == 1
