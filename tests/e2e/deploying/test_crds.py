"""The life of a CRD in `crds/`, under `helm.crds`."""

from tests.support.cases import config_map
from tests.support.crds import crd, fields_of
from tests.support.one_run import OneRun, once
from tests.support.tenants import by_tenant, tenants
from tests.support.workloads import thing

FROZEN = {"freezes": [{"from": "2000-01-01", "to": "2999-01-01"}]}


class TestUpgrading(OneRun):
    @once
    def steps(fleet, write_chart, east, unique):
        """Each result, with the fields that the CRD had after it."""
        group, seen = f"{unique}.example.com", {}

        def write(version, definition, mode, template=None, **settings):
            templates = {"a.yaml": template or config_map("settings")}
            chart = write_chart(templates, version=version, files={"crds/w.yaml": definition})
            settings |= {"helm": {"crds": mode}, "health": {"settle": 0}}
            fleet.write(tenants(chart, unique, "a", "b", **settings))

        def step(name, *args, code=0):
            result = fleet.json(*args).expect(code)
            seen[name] = result, fields_of(east.get("CustomResourceDefinition", f"widgets.{group}"))

        east.apply(crd(group, "a"))
        write("2.0.0", crd(group, "a", "b"), "create")
        step("installed", "run")
        step("stale", "plan", "--exit-code")
        step("drift", "status", "--drift")
        write("2.0.0", crd(group, "a", "b"), "apply", schedule=FROZEN)
        step("planned", "plan", "--diff")
        step("frozen", "run", code=5)
        write("2.0.0", crd(group, "a", "b"), "apply")
        step("applied", "run")
        write("1.0.0", crd(group, "a", "old"), "apply")
        step("older", "run")
        write("3.0.0", crd(group, "a", versions=("v2",)), "apply")
        step("dropping", "run", code=3)
        widget = thing(f"{group}/v1", "Widget", "main", spec={"c": 1})
        write("3.0.0", crd(group, "a", "c"), "apply", widget)
        step("used", "run")
        step("settled", "plan", "--exit-code")
        return seen

    def test_by_default_it_stays_stale_and_an_unchanged_target_says_so(self, steps):
        result, fields = steps["stale"]
        assert fields == ["a"]
        assert "differs from the live one" in by_tenant(result, "warnings")["a"][0]
        assert "differs from the live one" in by_tenant(steps["drift"][0], "drift")["a"][0]

    def test_the_plan_has_its_diff(self, steps):
        assert by_tenant(steps["planned"][0], "action") == {"a": "update", "b": "update"}
        (change,) = by_tenant(steps["planned"][0], "changes")["a"]
        changed = [line for line in change["diff"].splitlines() if line[0] != " "]
        assert [line.replace(" ", "") for line in changed] == ["+b:", "+type:integer"]

    def test_a_freeze_holds_it_back(self, steps):
        assert steps["frozen"][1] == ["a"]

    def test_one_target_applies_it_and_no_release_is_upgraded(self, steps):
        result, fields = steps["applied"]
        assert fields == ["a", "b"]
        assert sorted(result.states.values()) == ["deployed", "unchanged"]
        assert by_tenant(result, "revision") == {"a": 1, "b": 1}

    def test_an_older_chart_leaves_it(self, steps):
        result, fields = steps["older"]
        assert fields == ["a", "b"]
        assert "the later chart 2.0.0" in by_tenant(result, "warnings")["a"][0]

    def test_dropping_a_stored_version_is_blocked(self, steps):
        assert "the chart drops v1" in by_tenant(steps["dropping"][0], "message")["a"]

    def test_an_upgrade_can_use_its_new_field_at_once(self, steps, east, unique):
        widgets = east.list(f"Widget.{unique}.example.com")
        assert [each["spec"] for each in widgets] == [{"c": 1}] * 2
        assert by_tenant(steps["settled"][0], "warnings") == {"a": [], "b": []}
