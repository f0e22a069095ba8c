"""One plan for releases that depend on each other, on a cluster that has none of them."""

import pytest
import yaml

from tests.support.cases import config_map, endings
from tests.support.crds import crd
from tests.support.one_run import OneRun, OneRunPerHelm, once
from tests.support.workloads import thing

READER = """\
{{- $db := lookup "v1" "ConfigMap" .Release.Namespace "db" }}
apiVersion: v1
kind: ConfigMap
metadata: {name: app}
data: {address: {{ dig "data" "address" "" $db | required "no database" | quote }}}
"""


def stack(unique, releases, *tenants):
    namespaces = [f"{unique}-{tenant}" for tenant in tenants]
    return {
        "name": unique,
        "releases": releases,
        "health": {"settle": 0},
        "clusters": [{"name": "east", "namespaces": namespaces}],
    }


def by_key(result):
    return {name.partition(":")[2]: target for name, target in result.targets.items()}


def postponed(target):
    return " ".join(each for each in target["warnings"] if each.startswith("not checked until"))


class TestAnEmptyCluster(OneRunPerHelm):
    @once
    def results(fleet, write_chart, unique):
        group = f"{unique}.example.com"
        operator = write_chart(
            {
                "gadget.yaml": crd(group, kind="Gadget", scope="Cluster"),
                "namespace.yaml": thing("v1", "Namespace", f"{unique}-extra"),
            },
            name="operator",
            files={"crds/widget.yaml": crd(group, "size")},
        )
        elsewhere = config_map("elsewhere")
        elsewhere["metadata"]["namespace"] = f"{unique}-extra"
        served = f'{{{{ if not (.Capabilities.APIVersions.Has "{group}/v1/Gadget") }}}}'
        templates = {
            "check.yaml": served + '{{ fail "no operator" }}{{ end }}',
            "widget.yaml": thing(f"{group}/v1", "Widget", "main", spec={"size": 1}),
            "gadget.yaml": thing(f"{group}/v1", "Gadget", "main"),
            "address.yaml": config_map("db", address="db:5432"),
            "elsewhere.yaml": elsewhere,
        }
        malformed = {"widget.yaml": thing(f"{group}/v1", "Widget", "bad", spec={"size": "big"})}
        releases = {
            "operator": {"chart": operator, "per": "cluster", "namespace": f"{unique}-system"},
            "db": {"chart": write_chart(templates, name="db"), "needs": ["operator"]},
            "app": {"chart": write_chart({"a.yaml": READER}, name="app"), "needs": ["db"]},
            "plain": {"chart": write_chart({"a.yaml": config_map("plain")}), "needs": ["db"]},
            "bad": {"chart": write_chart(malformed, name="bad"), "needs": ["app", "plain"]},
        }
        fleet.write(stack(unique, releases, "a"))
        return by_key(fleet.json("run").expect(1))

    def test_each_release_finds_what_the_earlier_ones_brought(self, results, east, unique):
        assert {results[key]["state"] for key in ("operator", "db", "app", "plain")} == {"deployed"}
        assert east.get("ConfigMap", "app", f"{unique}-a")["data"] == {"address": "db:5432"}

    def test_the_plan_knows_the_kinds_that_are_to_come(self, results):
        assert "Gadget, Widget, whose CRD is still to be written" in postponed(results["db"])
        assert "does not render" not in postponed(results["db"])

    def test_a_render_that_fails_without_its_dependencies_is_a_warning(self, results):
        assert "no database" in postponed(results["app"])

    def test_a_release_that_needs_no_second_look_gets_none(self, results):
        assert postponed(results["plain"]) == ""

    def test_the_second_look_blocks_before_anything_is_written(self, results, east, unique):
        assert endings(results)["bad"] == "blocked Rejected"
        assert not east.list("Secret", f"{unique}-a", "owner=helm,name=bad")


class TestTwoChartsWithOneObject(OneRun):
    @once
    def inventory(write_chart, unique):
        role = yaml.dump(thing("rbac.authorization.k8s.io/v1", "ClusterRole", unique))
        optional = {"role.yaml": "{{ if .Values.rbac }}\n" + role + "{{ end }}"}
        releases = {
            "db": {"chart": write_chart({"role.yaml": role}, {"rbac": True}, name="db")},
            "app": {"chart": write_chart(optional, {"rbac": True}, name="app")},
            "other": {"chart": write_chart({"a.yaml": config_map("other")})},
        }
        return stack(unique, releases, "a")

    @once
    def patches(fleet, inventory):
        fleet.write(inventory)
        (conflict,) = fleet.json("plan").expect(3).json["conflicts"]
        return [fix["patch"] for fix in conflict["fixes"]]

    def test_a_fix_changes_only_the_releases_that_it_must(self, patches, unique):
        shared = {"shared": [{"kind": "ClusterRole", "name": unique}]}
        assert patches == [
            {"releases": {"app": {"values": {"rbac": False}}}},
            {"releases": {"app": shared, "db": shared}},
        ]

    @pytest.mark.parametrize("index", [0, 1])
    def test_it_clears_the_conflict_when_it_is_pasted(self, patches, fleet, inventory, index):
        pasted = patches[index]["releases"]
        releases = {key: own | pasted.get(key, {}) for key, own in inventory["releases"].items()}
        fleet.write({**inventory, "releases": releases})
        fleet.run("plan").expect(0)


def test_a_namespace_that_a_later_chart_renders_is_made_for_it(fleet, write_chart, east, unique):
    owner = write_chart({"a.yaml": thing("v1", "Namespace", f"{unique}-a")}, name="owner")
    releases = {
        "first": {"chart": write_chart({"a.yaml": config_map("first")})},
        "owner": {"chart": owner, "needs": ["first"]},
    }
    fleet.write(stack(unique, releases, "a"))
    assert set(fleet.json("run").expect(0).states.values()) == {"deployed"}
