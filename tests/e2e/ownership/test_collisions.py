"""Objects that two releases want."""

import pytest

from tests.support.one_run import OneRun, OneRunPerHelm, once
from tests.support.operators import widget_crd
from tests.support.tenants import CONFIG, ROLE, by_tenant, give_away, tenants, uid, when
from tests.support.workloads import job, thing

RBAC = "rbac.authorization.k8s.io"

COLLIDING = {
    "reader": "templates/role.yaml",
    "fixed": "templates/fixed.yaml",
    "stays": "templates/stays.yaml",
    "widget": "templates/widget.yaml",
    "db": "charts/db/templates/role.yaml",
}


def conflicts(result):
    return {conflict["name"]: conflict for conflict in result.json["conflicts"]}


def hook_role(name, policy, reads="pods"):
    notes = {"helm.sh/hook": "pre-install", "helm.sh/hook-delete-policy": policy}
    rules = [{"apiGroups": [""], "resources": [reads], "verbs": ["get"]}]
    return thing(f"{RBAC}/v1", "ClusterRole", name, notes, rules=rules)


class TestKindsOfCollision(OneRunPerHelm):
    @once
    def result(fleet, write_chart, unique):
        group = f"{unique}.example.com"
        fixed = {"apiVersion": "v1", "kind": "ConfigMap"}
        fixed["metadata"] = {"name": f"{unique}-fixed", "namespace": "default"}
        templates = {
            "role.yaml": ROLE,
            "own.yaml": CONFIG,
            "fixed.yaml": fixed,
            "stays.yaml": hook_role(
                f"{unique}-stays", "before-hook-creation", "{{.Release.Namespace}}"
            ),
            "alike.yaml": hook_role(f"{unique}-alike", "before-hook-creation"),
            "passes.yaml": hook_role(
                f"{unique}-passes", "hook-succeeded", "{{.Release.Namespace}}"
            ),
            "widget.yaml": thing(f"{group}/v1", "Widget", f"{unique}-widget"),
        }
        files = {
            "crds/widget.yaml": widget_crd(group, "Cluster"),
            "charts/db/Chart.yaml": {"apiVersion": "v2", "name": "db", "version": "1.0.0"},
            "charts/db/templates/role.yaml": thing(f"{RBAC}/v1", "ClusterRole", f"{unique}-db"),
        }
        fleet.write(tenants(write_chart(templates, files=files), unique, "a", "b"))
        return fleet.json("run").expect(3)

    @pytest.mark.parametrize("name", COLLIDING)
    def test_it_is_reported_with_its_template_and_claimants(self, result, unique, name):
        conflict = conflicts(result)[f"{unique}-{name}"]
        assert conflict["template"] == f"{unique}/{COLLIDING[name]}"
        assert conflict["claimants"] == list(result.targets)

    def test_each_is_reported_once_and_harmless_hooks_are_not(self, result, unique):
        names = [conflict["name"] for conflict in result.json["conflicts"]]
        assert sorted(names) == sorted(f"{unique}-{name}" for name in COLLIDING)

    def test_a_fixed_namespace_is_named(self, result, unique):
        assert conflicts(result)[f"{unique}-fixed"]["namespace"] == "default"

    def test_the_difference_between_hooks_is_named(self, result, unique):
        assert conflicts(result)[f"{unique}-stays"]["differences"] == ["rules[0].resources[0]"]

    def test_a_release_name_for_each_namespace_is_offered(self, result, unique):
        fix = conflicts(result)[f"{unique}-reader"]["fixes"][0]
        assert fix["patch"] == {"release": unique + "-${{ namespace }}"}

    def test_both_targets_are_blocked_and_nothing_is_written(self, result, east, unique):
        assert by_tenant(result, "reason") == {"a": "Conflict", "b": "Conflict"}
        for kind in ("Namespace", "ClusterRole", "CustomResourceDefinition"):
            assert not [each for each in east.list(kind) if unique in each["metadata"]["name"]]


def test_the_same_name_on_two_clusters_is_no_conflict(fleet, write_chart, east, west, unique):
    clusters = [{"name": name, "namespaces": [unique]} for name in ("east", "west")]
    fleet.write(tenants(write_chart({"role.yaml": ROLE}), unique, clusters=clusters))
    assert fleet.json("run").expect(0).json["conflicts"] == []
    assert east.get("ClusterRole", f"{unique}-reader") and west.get(
        "ClusterRole", f"{unique}-reader"
    )


class TestObjectThatExists(OneRun):
    @once
    def result(fleet, write_chart, east, unique):
        for name in ("theirs", "nobodys"):
            east.apply(thing(f"{RBAC}/v1", "ClusterRole", f"{unique}-{name}-reader"))
        give_away(east, "ClusterRole", f"{unique}-theirs-reader")
        names = ("theirs", "nobodys", "free")
        entries = [{"name": name, "release": f"{unique}-{name}"} for name in names]
        fleet.write(tenants(write_chart({"role.yaml": ROLE}), unique, *entries))
        return fleet.json("run", "--skip-blocked").expect(1)

    @pytest.mark.parametrize(
        ("tenant", "owner"), [("theirs", "other/thief"), ("nobodys", "unmanaged")]
    )
    def test_it_blocks_and_its_owner_is_named(self, result, east, unique, tenant, owner):
        assert by_tenant(result)[tenant] == "blocked"
        assert conflicts(result)[f"{unique}-{tenant}-reader"]["owner"] == owner
        assert not east.get("ClusterRole", f"{unique}-{tenant}-reader").get("rules")

    def test_a_target_that_does_not_want_it_is_deployed(self, result):
        assert by_tenant(result)["free"] == "deployed"
        assert len(conflicts(result)) == 2


def test_targets_take_turns_at_a_hook_that_is_deleted_on_success(
    fleet, write_chart, east, unique, helm_major
):
    # The role lives for as long as the Job runs, so a second target at once would meet it.
    wait = job("wait", annotations={"helm.sh/hook": "pre-install", "helm.sh/hook-weight": "1"})
    templates = {
        "role.yaml": hook_role(unique, "hook-succeeded"),
        "job.yaml": wait,
        "c.yaml": CONFIG,
    }
    fleet.write(tenants(write_chart(templates), unique, "a", "b", "c"))
    assert set(fleet.json("run").expect(0).states.values()) == {"deployed"}
    assert east.get("ClusterRole", unique) is None


def test_an_object_that_another_release_adopted_survives_an_upgrade_and_an_uninstall(
    fleet, write_chart, east, unique, helm_major
):
    chart = write_chart({"role.yaml": when("not .Values.drop", ROLE), "config.yaml": CONFIG})
    fleet.write(tenants(chart, unique, "a"))
    fleet.run("run").expect(0)
    give_away(east, "ClusterRole", f"{unique}-reader")

    fleet.write(tenants(chart, unique, "a", values={"drop": True}))
    warnings = by_tenant(fleet.json("run").expect(0), "warnings")["a"]
    assert f"ClusterRole/{unique}-reader stays" in " ".join(warnings)
    give_away(east, "ConfigMap", unique, f"{unique}-a")
    fleet.run("uninstall", "--yes").expect(0)

    assert east.get("ClusterRole", f"{unique}-reader")
    assert east.get("ConfigMap", unique, f"{unique}-a")


@pytest.mark.extended
def test_a_crd_is_made_once_before_twenty_namespaces_use_it_and_is_never_downgraded(
    fleet, write_chart, east, unique, helm_major
):
    group = f"{unique}.example.com"
    templates = {"widget.yaml": thing(f"{group}/v1", "Widget", "w")}
    chart = write_chart(templates, files={"crds/w.yaml": widget_crd(group, description="new")})
    at_once = {"parallel": 20, "perCluster": 20}
    fleet.write(tenants(chart, unique, *map(str, range(20)), rollout=at_once))
    fleet.run("run").expect(0)
    made = east.get("CustomResourceDefinition", f"widgets.{group}")
    assert len(east.list(f"Widget.{group}")) == 20

    older = write_chart(
        templates, version="0.9.0", files={"crds/w.yaml": widget_crd(group, description="old")}
    )
    fleet.write(tenants(older, unique, "late"))
    warnings = by_tenant(fleet.json("run").expect(0), "warnings")["late"]

    assert any("differs from the live one" in warning for warning in warnings)
    live = east.get("CustomResourceDefinition", f"widgets.{group}")
    assert (uid(live), live["metadata"]["generation"]) == (uid(made), 1)
