"""The life of a CRD in `crds/`, under `helm.crds`."""

import pytest

from tests.support.cases import config_map
from tests.support.crds import crd, fields_of
from tests.support.one_run import OneRun, once
from tests.support.tenants import by_tenant, tenants
from tests.support.workloads import thing

FROZEN = {"freezes": [{"from": "2000-01-01", "to": "2999-01-01"}]}


class Widgets:
    """Two tenants of a chart whose CRD has the fields `a` and `b`. The live CRD has only `a`."""

    def __init__(self, fleet, write_chart, east, unique):
        self._fleet, self._write_chart, self._east, self._unique = fleet, write_chart, east, unique
        self.group = f"{unique}.example.com"
        east.apply(crd(self.group, "a"))
        self.write("2.0.0", "a", "b", mode="create")
        fleet.run("run").expect(0)

    def write(self, version, *fields, mode="apply", versions=("v1",), template=None, **settings):
        templates = {"a.yaml": template or config_map("settings")}
        files = {"crds/w.yaml": crd(self.group, *fields, versions=versions)}
        chart = self._write_chart(templates, version=version, files=files)
        settings |= {"helm": {"crds": mode}, "health": {"settle": 0}}
        self._fleet.write(tenants(chart, self._unique, "a", "b", **settings))

    def live_fields(self):
        return fields_of(self._east.get("CustomResourceDefinition", f"widgets.{self.group}"))


@pytest.fixture
def widgets(fleet, write_chart, east, unique):
    return Widgets(fleet, write_chart, east, unique)


class TestAStaleCrd(OneRun):
    widgets = once(widgets)

    def test_by_default_it_stays_and_an_unchanged_target_says_so(self, widgets, fleet):
        widgets.write("2.0.0", "a", "b", mode="create")
        plan = fleet.json("plan", "--exit-code").expect(0)
        status = fleet.json("status", "--drift").expect(0)

        assert widgets.live_fields() == ["a"]
        assert "differs from the live one" in by_tenant(plan, "warnings")["a"][0]
        assert "differs from the live one" in by_tenant(status, "drift")["a"][0]

    def test_the_plan_has_its_diff(self, widgets, fleet):
        widgets.write("2.0.0", "a", "b", schedule=FROZEN)
        plan = fleet.json("plan", "--diff").expect(0)

        assert by_tenant(plan, "action") == {"a": "update", "b": "update"}
        (change,) = by_tenant(plan, "changes")["a"]
        changed = [line for line in change["diff"].splitlines() if line[0] != " "]
        assert [line.replace(" ", "") for line in changed] == ["+b:", "+type:integer"]

    def test_a_freeze_holds_it_back(self, widgets, fleet):
        widgets.write("2.0.0", "a", "b", schedule=FROZEN)
        fleet.run("run").expect(5)

        assert widgets.live_fields() == ["a"]

    def test_dropping_a_stored_version_is_blocked(self, widgets, fleet):
        widgets.write("3.0.0", "a", versions=("v2",))
        result = fleet.json("run").expect(3)

        assert "the chart drops v1" in by_tenant(result, "message")["a"]


def test_one_target_applies_it_without_an_upgrade_and_an_older_chart_leaves_it(widgets, fleet):
    widgets.write("2.0.0", "a", "b")
    applied = fleet.json("run").expect(0)

    assert widgets.live_fields() == ["a", "b"]
    assert sorted(applied.states.values()) == ["deployed", "unchanged"]
    assert by_tenant(applied, "revision") == {"a": 1, "b": 1}

    widgets.write("1.0.0", "a", "old")
    older = fleet.json("run").expect(0)

    assert widgets.live_fields() == ["a", "b"]
    assert "the later chart 2.0.0" in by_tenant(older, "warnings")["a"][0]


def test_an_upgrade_can_use_its_new_field_at_once(widgets, fleet, east):
    widget = thing(f"{widgets.group}/v1", "Widget", "main", spec={"c": 1})
    widgets.write("3.0.0", "a", "c", template=widget)
    fleet.run("run").expect(0)

    assert [each["spec"] for each in east.list(f"Widget.{widgets.group}")] == [{"c": 1}] * 2
    settled = fleet.json("plan", "--exit-code").expect(0)
    assert by_tenant(settled, "warnings") == {"a": [], "b": []}


@pytest.mark.parametrize("home", ["crds", "templates", "shared"])
@pytest.mark.extended
def test_a_field_that_an_object_uses_is_not_pruned(home, fleet, write_chart, east, unique):
    group = f"{unique}.example.com"

    def write(version, *fields):
        definition, templates = crd(group, *fields), {"a.yaml": config_map("settings")}
        files = {"crds/w.yaml": definition} if home == "crds" else {}
        templates |= {} if files else {"w.yaml": definition}
        chart = write_chart(templates, version=version, files=files)
        shared = {"shared": [{"kind": "CustomResourceDefinition"}]} if home == "shared" else {}
        fleet.write(tenants(chart, unique, "a", helm={"crds": "apply"}, **shared))

    def stored():
        return east.get(f"Widget.{group}", "users", "default")["spec"]

    write("1.0.0", "a")
    fleet.run("run").expect(0)
    write("2.0.0", "a", "b")
    fleet.run("run").expect(0)
    widget = thing(f"{group}/v1", "Widget", "users", spec={"a": 1, "b": 2})
    widget["metadata"]["namespace"] = "default"
    east.apply(widget)

    write("3.0.0", "a")
    blocked = fleet.json("run").expect(3)
    assert by_tenant(blocked, "reason") == {"a": "DataLoss"}
    assert "lacks spec.b, which Widget/users in default" in by_tenant(blocked, "message")["a"]

    planned, undone = fleet.run("rollback", "--dry-run"), fleet.run("rollback", "--yes")
    for result in (planned, undone):
        assert ("keeps its schema" in result.expect(0).output) == (home != "crds")
    assert stored() == {"a": 1, "b": 2}

    fleet.run("run", "--allow-data-loss").expect(0)
    assert fields_of(east.get("CustomResourceDefinition", f"widgets.{group}")) == ["a"]


@pytest.mark.parametrize("later_mode", ["apply", "create"])
def test_of_two_versions_in_one_run_the_later_one_keeps_its_crd(
    later_mode, fleet, write_chart, east, unique
):
    group = f"{unique}.example.com"
    old, new = (
        write_chart({"a.yaml": config_map("a")}, version=version, files={"crds/w.yaml": definition})
        for version, definition in (("1.0.0", crd(group, "a")), ("2.0.0", crd(group, "b")))
    )
    canary = {"op": {"chart": str(new), "helm": {"crds": later_mode}}}
    namespaces = [f"{unique}-old", {"name": f"{unique}-new", "releases": canary}]
    inventory = {
        "name": unique,
        "releases": {"op": {"chart": str(old), "helm": {"crds": "apply"}}},
        "clusters": [{"name": "east", "namespaces": namespaces}],
        "rollout": {"waves": [{"name": "canary", "selector": f"namespace={unique}-new"}]},
    }
    fleet.write(inventory)
    for _ in range(2):
        fleet.run("run").expect(0)
        assert fields_of(east.get("CustomResourceDefinition", f"widgets.{group}")) == ["b"]
