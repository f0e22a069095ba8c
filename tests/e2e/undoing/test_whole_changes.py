"""`rollback` undoes a change, however many runs it took, and only what is its own."""

from types import SimpleNamespace

import pytest

from tests.support.cases import GATED, config_map, ending, endings, hook
from tests.support.charts import DEPLOYMENT
from tests.support.one_run import OneRun, once
from tests.support.proxy import DROP, FaultProxy
from tests.support.tenants import CONFIG, by_tenant, tenants
from tests.support.workloads import thing


def named(run):
    return {"FLEETDEPLOY_RUN_ID": run}


def version(number):
    return config_map("settings", version=str(number))


@pytest.mark.extended
class TestChangeThatTookTwoRuns(OneRun):
    @once
    def images(fleet, write_chart, east, unique):
        waves = [
            {"name": "canary", "selector": f"namespace={unique}-canary"},
            {"name": "prod", "selector": f"namespace={unique}-prod", "approve": True},
        ]

        def write(number):
            values = {"image": f"app:{number}"}
            chart = write_chart({"web.yaml": DEPLOYMENT}, values, version=f"{number}.0.0")
            fleet.write(tenants(chart, unique, "canary", "prod", rollout={"waves": waves}))

        def images():
            found = (east.get("Deployment", unique, f"{unique}-{n}") for n in ("canary", "prod"))
            return [each["spec"]["template"]["spec"]["containers"][0]["image"] for each in found]

        write(1)
        fleet.run("run", "--approve", "prod").expect(0)
        write(2)
        fleet.run("run", env=named("begun")).expect(5)
        fleet.run("run", "--approve", "prod", env=named("approved")).expect(0)
        return images

    @once
    def tried(images, fleet):
        text = fleet.run("rollback", "--since", "begun", "--dry-run", env=named("dry")).expect(0)
        removal = fleet.json("uninstall", "--dry-run", env=named("dry")).expect(0)
        history = fleet.run("history", inventory=False).expect(0).stdout
        return SimpleNamespace(text=text.stdout, removal=removal, history=history, images=images())

    @once
    def last(tried, images, fleet):
        text = fleet.run("rollback", "--yes").expect(0).stdout
        return SimpleNamespace(text=text, images=images())

    @once
    def whole(last, images, fleet):
        result = fleet.json("rollback", "--yes", "--since", "begun").expect(0)
        return SimpleNamespace(result=result, images=images())

    @once
    def scheduled(whole, images, fleet):
        result = fleet.json("run", "--skip-failed", "--approve", "prod").expect(1)
        return SimpleNamespace(result=result, images=images())

    @once
    def by_hand(scheduled, images, fleet):
        result = fleet.json("run", "--approve", "prod").expect(0)
        return SimpleNamespace(result=result, images=images())

    def test_a_dry_run_writes_nothing_and_is_not_in_the_journal(self, tried):
        assert tried.images == ["app:2", "app:2"]
        runs = [line.split()[0] for line in tried.history.splitlines()]
        assert ("approved" in runs, "dry" in runs) == (True, False)

    def test_a_dry_run_ends_with_its_plan(self, tried):
        assert tried.text.endswith("Plan: 2 to roll back.\n")
        assert by_tenant(tried.removal) == {"canary": "planned", "prod": "planned"}

    def test_the_plan_names_versions_and_waves(self, tried):
        assert tried.text.count("chart 2.0.0 -> 1.0.0") == 2
        assert 0 < tried.text.index("1. prod") < tried.text.index("2. canary")

    def test_undoing_the_last_run_gives_the_command_for_the_rest(self, last, fleet, unique):
        assert last.images == ["app:2", "app:1"]
        assert f"the same change to east/{unique}-canary" in last.text
        assert f"fleetdeploy rollback --since begun {fleet.inventory}" in last.text

    def test_the_report_says_rolled_back(self, last):
        assert last.text.endswith(": 1 rolled back.\n")

    def test_that_command_undoes_it_all(self, whole):
        assert whole.images == ["app:1", "app:1"]
        assert by_tenant(whole.result) == {"canary": "deployed", "prod": "unchanged"}
        assert whole.result.json["warnings"] == []

    def test_a_schedule_leaves_it_undone(self, scheduled):
        assert scheduled.images == ["app:1", "app:1"]
        assert by_tenant(scheduled.result, "reason")["canary"] == "FailedBefore"

    def test_a_plain_run_applies_it_with_a_warning(self, by_hand):
        assert by_hand.images == ["app:2", "app:2"]
        assert all("rolled back" in w[0] for w in by_tenant(by_hand.result, "warnings").values())


def test_a_run_that_was_aborted_and_resumed_is_undone_with_its_resumption(cases, fleet, eventually):
    cases.deploy({"web": [version(1)]})
    cases.write({"web": [version(2), hook("pre-upgrade", fate=GATED)]})
    process = fleet.start("run", env=named("aborted"))
    eventually(lambda: cases.get("web", "Job", "hook"))
    process.terminate()
    process.finish().expect(143)
    cases.open_gate("web")
    cases.run("run")

    assert endings(cases.run("rollback", "--yes")) == {"web": "deployed"}
    assert endings(cases.run("rollback", "--yes", "--run", "aborted")) == {"web": "unchanged"}
    assert cases.get("web", "ConfigMap", "settings")["data"] == {"version": "1"}


def test_a_schedule_leaves_what_plain_helm_rolled_back(cases, helm_major):
    cases.deploy({"web": [version(1)]})
    cases.deploy({"web": [version(2)]})
    cases.helm("web", "rollback")
    assert endings(cases.run("run", "--skip-failed", code=1)) == {"web": "failed FailedBefore"}


def test_an_unnamed_inventory_undoes_only_the_targets_that_it_lists(cases):
    ours = cases.write({"ours": [version(1)]}, file="ours.yaml")
    cases.run("run")
    cases.deploy({"theirs": [version(1)]})
    assert endings(cases.run("rollback", "--yes", inventory=ours)) == {"ours": "removed"}
    assert cases.statuses("theirs") == ["deployed"]


def test_the_last_run_is_not_guessed_while_a_cluster_is_down(
    fleet, write_chart, lab, west, unique, tmp_path
):
    clusters = [{"name": "east"}, {"name": "west"}]
    chart = write_chart({"config.yaml": CONFIG})
    fleet.write({"chart": chart, "namespaces": [unique], "clusters": clusters})
    fleet.run("run", "-t", "west/*", env=named("older")).expect(0)
    fleet.run("run").expect(0)
    with FaultProxy(lab, "east") as proxy:
        proxy.inject(DROP, times=None)
        env = {"KUBECONFIG": proxy.kubeconfig(tmp_path / "config")}
        refused = fleet.run("rollback", "--yes", "--skip-blocked", env=env).expect(2)
        assert "--run" in refused.stderr
        assert west.get("ConfigMap", unique, unique)
        fleet.run("rollback", "--yes", "--skip-blocked", "--run", "older", env=env).expect(1)
    assert not west.get("ConfigMap", unique, unique)


def test_a_mistyped_run_is_refused_while_a_held_cluster_is_down(
    fleet, write_chart, lab, unique, tmp_path
):
    clusters = [{"name": "east", "hold": "INC-1"}, {"name": "west"}]
    chart = write_chart({"config.yaml": CONFIG})
    fleet.write({"chart": chart, "namespaces": [unique], "clusters": clusters})
    with FaultProxy(lab, "east") as proxy:
        proxy.inject(DROP, times=None)
        env = {"KUBECONFIG": proxy.kubeconfig(tmp_path / "config")}
        refused = fleet.run("rollback", "--yes", "--run", "typo", env=env).expect(2)
    assert "no run typo is known" in refused.stderr


def test_what_the_cluster_would_refuse_blocks_a_rollback(cases):
    cases.deploy({"web": [version(1)]})
    cases.deploy({"web": [{**version(2), "immutable": True}]})
    assert ending(cases.run("rollback", "--dry-run", code=3)["web"]) == "blocked ImmutableField"


def test_a_missing_right_blocks_an_uninstall(cases, limited_user):
    cases.deploy({"web": [version(1), thing("v1", "ResourceQuota", "quota")]})
    env = {"KUBECONFIG": limited_user([cases.namespace("web")])}
    target = cases.run("uninstall", "--yes", code=3, env=env)["web"]
    assert ending(target) == "blocked Forbidden"
    assert "delete resourcequotas" in target["message"]
