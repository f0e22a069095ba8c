"""Objects that two releases want, on both Helm majors."""

import pytest

from tests.support.tenants import CONFIG, ROLE, by_tenant, give_away, tenants, uid, when
from tests.support.workloads import job, thing

RBAC = "rbac.authorization.k8s.io"

pytestmark = pytest.mark.usefixtures("helm_major")


def conflicts(result):
    return {conflict["name"]: conflict for conflict in result.json["conflicts"]}


def crd(group, scope="Namespaced", note="old"):
    schema = {"type": "object", "description": note, "x-kubernetes-preserve-unknown-fields": True}
    version = {"name": "v1", "served": True, "storage": True, "schema": {"openAPIV3Schema": schema}}
    names = {"kind": "Widget", "plural": "widgets"}
    spec = {"group": group, "names": names, "scope": scope, "versions": [version]}
    return thing(
        "apiextensions.k8s.io/v1", "CustomResourceDefinition", f"widgets.{group}", spec=spec
    )


def hook_role(name, policy, reads="pods"):
    notes = {"helm.sh/hook": "pre-install", "helm.sh/hook-delete-policy": policy}
    rules = [{"apiGroups": [""], "resources": [reads], "verbs": ["get"]}]
    return thing(f"{RBAC}/v1", "ClusterRole", name, notes, rules=rules)


def test_every_kind_of_collision_is_reported_once_and_nothing_is_written(
    fleet, write_chart, east, unique
):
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
        "passes.yaml": hook_role(f"{unique}-passes", "hook-succeeded", "{{.Release.Namespace}}"),
        "widget.yaml": thing(f"{group}/v1", "Widget", f"{unique}-widget"),
    }
    files = {
        "crds/widget.yaml": crd(group, "Cluster"),
        "charts/db/Chart.yaml": {"apiVersion": "v2", "name": "db", "version": "1.0.0"},
        "charts/db/templates/role.yaml": thing(f"{RBAC}/v1", "ClusterRole", f"{unique}-db"),
    }
    fleet.write(tenants(write_chart(templates, files=files), unique, "a", "b"))

    result = fleet.json("run").expect(3)

    found = conflicts(result)
    assert {name.removeprefix(unique): c["template"] for name, c in found.items()} == {
        "-reader": "app/templates/role.yaml",
        "-fixed": "app/templates/fixed.yaml",
        "-stays": "app/templates/stays.yaml",
        "-widget": "app/templates/widget.yaml",
        "-db": "app/charts/db/templates/role.yaml",
    }
    assert len(result.json["conflicts"]) == len(found)
    assert all(c["claimants"] == list(result.targets) for c in found.values())
    assert found[f"{unique}-fixed"]["namespace"] == "default"
    assert found[f"{unique}-stays"]["differences"] == ["rules[0].resources[0]"]
    assert found[f"{unique}-reader"]["fixes"][0]["patch"] == {
        "release": unique + "-${{ namespace }}"
    }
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


def test_an_object_that_exists_blocks_and_its_owner_is_named(fleet, write_chart, east, unique):
    for name in ("theirs", "nobodys"):
        east.apply(thing(f"{RBAC}/v1", "ClusterRole", f"{unique}-{name}-reader"))
    give_away(east, "ClusterRole", f"{unique}-theirs-reader")
    names = ("theirs", "nobodys", "free")
    entries = [{"name": name, "release": f"{unique}-{name}"} for name in names]
    fleet.write(tenants(write_chart({"role.yaml": ROLE}), unique, *entries))

    result = fleet.json("run", "--skip-blocked").expect(1)

    assert by_tenant(result) == {"theirs": "blocked", "nobodys": "blocked", "free": "deployed"}
    assert {name: c["owner"] for name, c in conflicts(result).items()} == {
        f"{unique}-theirs-reader": "other/thief",
        f"{unique}-nobodys-reader": "unmanaged",
    }
    assert not east.get("ClusterRole", f"{unique}-nobodys-reader").get("rules")


def test_targets_take_turns_at_a_hook_that_is_deleted_on_success(fleet, write_chart, east, unique):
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
    fleet, write_chart, east, unique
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


def test_a_crd_is_made_once_before_twenty_namespaces_use_it_and_is_never_downgraded(
    fleet, write_chart, east, unique
):
    group = f"{unique}.example.com"
    templates = {"widget.yaml": thing(f"{group}/v1", "Widget", "w")}
    chart = write_chart(templates, files={"crds/w.yaml": crd(group, note="new")})
    at_once = {"parallel": 20, "perCluster": 20}
    fleet.write(tenants(chart, unique, *map(str, range(20)), rollout=at_once))
    fleet.run("run").expect(0)
    made = east.get("CustomResourceDefinition", f"widgets.{group}")
    assert len(east.list(f"Widget.{group}")) == 20

    older = write_chart(templates, version="0.9.0", files={"crds/w.yaml": crd(group)})
    fleet.write(tenants(older, unique, "late"))
    warnings = by_tenant(fleet.json("run").expect(0), "warnings")["late"]

    assert any("differs from the live one" in warning for warning in warnings)
    live = east.get("CustomResourceDefinition", f"widgets.{group}")
    assert (uid(live), live["metadata"]["generation"]) == (uid(made), 1)
