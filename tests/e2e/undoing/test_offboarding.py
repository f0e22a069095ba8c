"""Removing tenants: the limit on orphans, holds that outlast a list, and saved plans."""

import pytest

from tests.support.one_run import OneRun, once
from tests.support.tenants import CONFIG, by_tenant, tenants

PLAN = "removal.json"


class TestAListThatIsCutShort(OneRun):
    @once
    def listing(fleet, write_chart, unique):
        chart = write_chart({"config.yaml": CONFIG})

        def write(*namespaces, **top):
            fleet.write(tenants(chart, unique, *namespaces, name=unique, **top))

        write("kept", "a", "b", "held")
        fleet.run("run").expect(0)
        write("kept", "a", "b", {"name": "held", "hold": "INC-42"})
        fleet.run("run").expect(0)
        return write

    @once
    def cut(listing, fleet, unique):
        listing("kept")
        orphans = "uninstall", "--orphans", "--yes"
        return {
            "plan": fleet.run("plan", "--exit-code"),
            "named": fleet.run("uninstall", "--yes", "-t", f"east/{unique}-a"),
            "default": fleet.json(*orphans),
            "skipping": fleet.json(*orphans, "--skip-blocked"),
            "glob": fleet.json(*orphans, "-t", "*"),
            "one named": fleet.json(*orphans, "-t", f"east/{unique}-a", "-t", "east/*"),
            "all named": fleet.json(
                *orphans, "--dry-run", "-t", f"east/{unique}-a", "-t", f"east/{unique}-b"
            ),
            "limited": fleet.json(*orphans, "--max-removals=1", "-t", "*"),
            "saved": fleet.json("uninstall", "--orphans", "--out", PLAN).expect(0),
            "run": fleet.run("run", "--plan", PLAN),
            "other flags": fleet.run("uninstall", "--plan", PLAN, "--yes", "--allow-data-loss"),
        }

    @once
    def stale(cut, listing, fleet):
        apply = "uninstall", "--plan", PLAN, "--yes", "--skip-blocked"
        listing("b")
        found = {"other list": fleet.json(*apply)}
        listing("a", values={"note": "back"})
        fleet.run("run").expect(0)
        listing("kept")
        return found | {"new revision": fleet.json(*apply)}

    @once
    def applied(stale, fleet):
        fleet.run("uninstall", "--orphans", "--out", PLAN, "-t", "*-a", "-t", "*-b").expect(0)
        return [fleet.json("uninstall", "--plan", PLAN, "--yes") for _ in range(2)]

    @once
    def lifted(applied, listing, fleet):
        listing("kept", "held")
        fleet.run("run").expect(0)
        listing("kept")
        return fleet.json("uninstall", "--orphans", "--yes")

    def test_the_plan_counts_the_orphans(self, cut):
        assert "Plan: 1 unchanged, 2 orphaned." in cut["plan"].expect(4).output

    def test_naming_one_suggests_the_flag(self, cut):
        assert "--orphans" in cut["named"].expect(2).output

    @pytest.mark.parametrize(
        ("case", "code"),
        [("default", 3), ("skipping", 1), ("glob", 3), ("one named", 3), ("limited", 3)],
    )
    def test_too_many_orphans_are_blocked_and_a_hold_lasts(self, cut, case, code):
        result = cut[case].expect(code)
        assert by_tenant(result) == {"a": "blocked", "b": "blocked", "held": "held"}
        assert by_tenant(result, "reason")["a"] == "TooManyRemovals"

    def test_naming_each_exactly_lifts_the_limit(self, cut):
        assert by_tenant(cut["all named"].expect(0)) == {"a": "planned", "b": "planned"}

    def test_a_saved_plan_warns_instead(self, cut):
        assert "check that the list is whole" in by_tenant(cut["saved"], "warnings")["a"][0]

    def test_it_is_applied_only_as_it_was_saved(self, cut):
        assert "is a plan for `uninstall`" in cut["run"].expect(2).output
        assert "contradicts" in cut["other flags"].expect(2).output

    def test_another_list_makes_it_stale(self, stale):
        messages = by_tenant(stale["other list"].expect(3), "message")
        assert messages["b"] == "the inventory lists it again"
        assert messages["kept"] == "its removal is not in the saved plan"

    def test_so_does_a_new_revision(self, stale):
        assert by_tenant(stale["new revision"].expect(3), "reason")["a"] == "PlanStale"

    def test_it_removes_them_and_can_be_applied_again(self, applied):
        states = [by_tenant(result.expect(0)) for result in applied]
        assert states == [{"a": "removed", "b": "removed"}, {}]

    def test_the_hold_ends_once_a_run_sees_it_lifted(self, lifted):
        assert by_tenant(lifted.expect(0)) == {"held": "removed"}


def test_a_renamed_key_of_a_stack_says_how_to_keep_its_release(lab, fleet, write_chart, unique):
    chart = str(write_chart({"config.yaml": CONFIG}))

    def write(key, **more):
        clusters = [{"name": "east", "namespaces": [unique]}]
        fleet.write(
            {"name": unique, "releases": {key: {"chart": chart, **more}}, "clusters": clusters}
        )

    write("pg")
    fleet.run("run").expect(0)
    write("db")
    assert "set `release: pg` under `releases.db`" in fleet.json("plan").expect(0).stdout
    write("db", release="pg")
    fleet.run("plan", "--exit-code").expect(0)
