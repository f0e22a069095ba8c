"""Hooks that last, that outlast a run, and that refuse."""

import signal

import pytest

from tests.support.cases import BROKEN, GATED, KEEP, config_map, ending, endings, hook
from tests.support.crds import crd
from tests.support.one_run import OneRun, OneRunPerHelm, once
from tests.support.workloads import job, workload

GO_TIMEOUT = "Get https://db/: context deadline exceeded (Client.Timeout exceeded)"


def settings(mode, events=None, **more):
    body = config_map("settings", mode=mode, **more)
    body["metadata"]["annotations"] = {"helm.sh/hook": events} if events else {}
    return body


def uid(cases, case, kind, name):
    return cases.get(case, kind, name)["metadata"]["uid"]


class TestAnUpgradeThatIsRolledBack(OneRunPerHelm):
    @once
    def targets(cases, unique):
        group, always = f"{unique}.example.com", "pre-install,pre-upgrade"
        good, bad = settings("good", always), settings("bad", always, extra="1")
        stuck = hook("pre-upgrade", image="missing:1")
        quoting = hook("pre-upgrade", "crash:1", fate={"log": GO_TIMEOUT})
        versions = {
            "hook": ([good], [bad, BROKEN]),
            "new-hook": ([settings("good")], [bad, stuck, {"rollout": {"timeout": "10s"}}]),
            "quoting": ([settings("good")], [settings("bad"), quoting]),
            "one-way": (
                [settings("good"), crd(group)],
                [settings("bad"), crd(group, versions=("v1", "v2")), BROKEN],
            ),
        }
        cases.deploy({case: first for case, (first, _) in versions.items()})
        return cases.deploy({case: second for case, (_, second) in versions.items()}, code=1)

    @pytest.mark.parametrize("case", ["hook", "new-hook", "quoting", "one-way"])
    def test_the_good_setting_is_back(self, targets, cases, case):
        assert targets[case]["state"] == "rolled-back"
        assert cases.get(case, "ConfigMap", "settings")["data"] == {"mode": "good"}
        assert cases.statuses(case)[::2] == ["superseded", "deployed"]

    def test_an_object_that_became_a_hook_is_none_again(self, targets, cases):
        annotations = cases.get("new-hook", "ConfigMap", "settings")["metadata"]["annotations"]
        assert "helm.sh/hook" not in annotations
        assert "meta.helm.sh/release-name" in annotations

    def test_a_timeout_in_a_hooks_log_is_the_hooks_failure(self, targets):
        assert targets["quoting"]["reason"] == "HookFailed"
        assert any(GO_TIMEOUT in line for line in targets["quoting"]["evidence"])

    def test_a_stored_version_stays_and_is_named(self, targets, east, unique):
        name = f"widgets.{unique}.example.com"
        assert any(
            name in note and "cannot go back" in note for note in targets["one-way"]["notes"]
        )
        versions = east.get("CustomResourceDefinition", name)["spec"]["versions"]
        assert [version["name"] for version in versions] == ["v1", "v2"]


@pytest.mark.extended
class TestAMigrationThatOutlastsTheTimeout(OneRun):
    @once
    def first_uids(cases):
        migrating = [settings("new"), hook("pre-install,pre-upgrade", fate=GATED)]
        cases.deploy({"undone": [settings("old")], "kept": [settings("old")]})
        planned = {"undone": migrating, "kept": [*migrating, KEEP], "install": migrating}
        cases.deploy(planned, code=1, timeout="8s")
        cases.write(planned)
        return {case: uid(cases, case, "Job", "hook") for case in planned}

    @once
    def rerun(first_uids, cases, fleet, eventually):
        process = fleet.start("run", "--output", "jsonl")
        for case in first_uids:
            eventually(
                lambda case=case: any(
                    cases.namespace(case) in line and "Job/hook: the hook of an earlier" in line
                    for line in process.output().splitlines()
                )
            )
        return process, {case: uid(cases, case, "Job", "hook") for case in first_uids}

    def test_the_rerun_names_it_and_does_not_replace_it(self, first_uids, rerun):
        assert rerun[1] == first_uids

    @once
    def finished(first_uids, rerun, cases):
        for case in first_uids:
            cases.open_gate(case)
        return rerun[0].finish()

    @pytest.mark.parametrize("case", ["undone", "kept", "install"])
    def test_the_rerun_goes_on_once_it_has_ended(self, finished, cases, case):
        finished.expect(0)
        assert cases.get(case, "ConfigMap", "settings")["data"] == {"mode": "new"}


def test_a_rollback_removes_the_hook_of_an_interrupted_run(cases, fleet, east, eventually):
    cases.deploy({"app": [settings("old")]})
    cases.write({"app": [settings("new"), hook("pre-upgrade", image="missing:1")]})
    process = fleet.start("run")
    eventually(lambda: east.list("Pod", cases.namespace("app")))
    process.send_signal(signal.SIGTERM)
    assert process.finish().code != 0

    cases.run("rollback", "--yes")

    assert cases.get("app", "Job", "hook") is None
    assert cases.statuses("app")[-1] == "deployed"
    eventually(lambda: not east.list("Pod", cases.namespace("app")))


class TestAnUninstallThatAHookRefuses(OneRunPerHelm):
    @once
    def uids(cases):
        refusing = job("guard", {"backoffLimit": 0}, {"helm.sh/hook": "pre-delete"}, image="crash")
        serving = [workload(), refusing]
        cases.helm("by-helm", "install", *serving)
        cases.deploy({"by-us": serving})
        return {case: uid(cases, case, "Deployment", "web") for case in ("by-us", "by-helm")}

    @once
    def refused(uids, cases):
        with pytest.raises(AssertionError, match="guard"):
            cases.helm("by-helm", "uninstall")
        return cases.run("uninstall", "--yes", code=1)["by-us"], cases.statuses("by-us")

    def test_the_release_stays_deployed(self, refused):
        assert (ending(refused[0]), refused[1]) == ("failed HookFailed", ["deployed"])

    @once
    def revived(uids, refused, cases):
        return cases.deploy({case: [workload()] for case in uids})

    def test_the_next_run_keeps_the_objects_that_serve(self, uids, revived, cases):
        assert endings(revived) == dict.fromkeys(uids, "deployed")
        assert {case: uid(cases, case, "Deployment", "web") for case in uids} == uids
