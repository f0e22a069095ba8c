"""`hold`: whatever the command, the target stays as it is, and the others go on."""

from types import SimpleNamespace

import pytest

from tests.support.cases import config_map, endings
from tests.support.crds import crd, fields_of
from tests.support.one_run import OneRun, once
from tests.support.proxy import DROP, FaultProxy
from tests.support.tenants import CONFIG, ROLE, by_tenant, tenants, when
from tests.support.workloads import thing

HOLD = {"hold": "INC-42"}
OLD, NEW = config_map("config", note="old"), config_map("config", note="new")
HELD = ("behind", "damaged", "pending", "absent")


class TestEveryCommand(OneRun):
    @once
    def first_run(cases, fleet, east, unique):
        installed = ("free", "behind", "damaged", "pending")
        cases.write({case: [OLD] for case in installed}, unique)
        first = fleet.json("run").expect(0).json["run"]
        east.delete("ConfigMap", "config", cases.namespace("damaged"))
        cases.leave("pending", "pending-install")
        held = {case: [OLD, HOLD] for case in HELD}
        held["behind"] = [NEW, HOLD, {"namespaceMetadata": {"labels": {"tier": "gold"}}}]
        cases.write({"free": [OLD], **held}, unique)
        return first

    @once
    def plan(first_run, fleet):
        return fleet.json("plan", "--exit-code")

    @once
    def status(plan, fleet):
        return fleet.run("status", "--exit-code")

    @once
    def run(status, fleet):
        return fleet.json("run", "--reapply", "--recover-pending")

    @once
    def rollback(run, first_run, fleet):
        return fleet.json("rollback", "--yes", "--since", first_run)

    @once
    def uninstall(rollback, fleet):
        return fleet.json("uninstall", "--yes")

    @once
    def orphans(uninstall, cases, fleet, unique):
        cases.write({"behind": [NEW, HOLD, {"release": "renamed"}]}, unique)
        overrides = [{"selector": f"namespace!={cases.namespace('free')}", **HOLD}]
        with fleet.inventory.open("a") as file:
            file.write(f"overrides: {overrides}\n")
        return fleet.json("uninstall", "--yes", "--orphans")

    def test_the_plan_says_why_and_what_is_held_back(self, plan, cases):
        targets = cases.targets(plan.expect(0))
        assert {case: targets[case]["hold"]["action"] for case in HELD} == {
            "behind": "upgrade",
            "damaged": "repair",
            "pending": "install",
            "absent": "install",
        }
        assert targets["behind"]["why"] == (
            "INC-42; holds back: upgrade "
            "(values changed: objects[0].data.note; namespace metadata changed)"
        )
        assert targets["damaged"]["warnings"][0].startswith("held, and not healthy")

    def test_status_shows_their_health(self, status):
        assert "2 unhealthy, 1 not installed, 4 held" in status.expect(0).stdout
        assert "held: INC-42; holds back: repair (missing ConfigMap/config)" in " ".join(
            status.stdout.split()
        )

    def test_a_run_goes_on_with_the_others(self, run, cases):
        ended = endings(cases.targets(run.expect(0)))
        assert ended == {"free": "deployed", **dict.fromkeys(HELD, "held")}

    def test_a_rollback_leaves_them_out(self, rollback, cases):
        ended = endings(cases.targets(rollback.expect(0)))
        assert ended == {"free": "removed", **dict.fromkeys(HELD[:3], "held")}

    def test_an_uninstall_leaves_them_out(self, uninstall, cases):
        ended = endings(cases.targets(uninstall.expect(0)))
        assert ended == {"free": "unchanged", **dict.fromkeys(HELD, "held")}

    def test_none_is_removed_as_an_orphan(self, orphans, cases):
        assert endings(cases.targets(orphans.expect(0))) == dict.fromkeys(HELD[:3], "held")

    def test_nothing_was_written(self, orphans, cases, east):
        assert {case: cases.statuses(case) for case in HELD[:3]} == {
            "behind": ["deployed"],
            "damaged": ["deployed"],
            "pending": ["pending-install"],
        }
        assert cases.get("behind", "ConfigMap", "config")["data"] == {"note": "old"}
        assert cases.get("damaged", "ConfigMap", "config") is None
        assert "tier" not in east.get("Namespace", cases.namespace("behind"))["metadata"]["labels"]
        assert east.get("Namespace", cases.namespace("absent")) is None


def test_a_held_release_keeps_its_objects_and_need_not_render(fleet, east, write_chart, unique):
    chart = write_chart({"role.yaml": ROLE, "bad.yaml": when(".Values.bad", '{{ fail "no" }}\n')})
    fleet.write(tenants(chart, unique, "a"))
    fleet.run("run").expect(0)
    held = {"name": "a", "values": {"bad": True}, **HOLD}
    fleet.write(tenants(chart, unique, held, "b", shared=[{"kind": "ClusterRole"}]))

    assert by_tenant(fleet.json("plan").expect(3)) == {"a": "held", "b": "blocked"}
    # Sharing the role would edit the records of its owner.
    alone = fleet.json("plan", "-t", f"east/{unique}-b").expect(3)
    assert by_tenant(alone, "reason") == {"b": "Conflict"}


def test_a_held_target_on_a_cluster_that_does_not_answer_stops_nothing(
    lab, fleet, write_chart, unique, tmp_path
):
    clusters = [{"name": "east", **HOLD}, {"name": "west"}]
    clusters = [{**each, "namespaces": [unique]} for each in clusters]
    fleet.write(tenants(write_chart({"config.yaml": CONFIG}), unique, clusters=clusters))
    with FaultProxy(lab, "east") as proxy:
        proxy.inject(DROP, times=None)
        env = {"KUBECONFIG": proxy.kubeconfig(tmp_path / "config")}
        ran = fleet.json("run", env=env).expect(0)
        status = fleet.run("status", "--exit-code", env=env).expect(0)
        undone = fleet.json("rollback", "--yes", "--run", ran.json["run"], env=env).expect(0)
    assert ran.states == {f"east/{unique}": "held", f"west/{unique}": "deployed"}
    assert "held: INC-42; not read: cannot reach" in " ".join(status.stdout.split())
    assert undone.states == {f"east/{unique}": "held", f"west/{unique}": "removed"}


class TestAStack(OneRun):
    @once
    def seen(fleet, write_chart, east, unique):
        chart = write_chart({"config.yaml": CONFIG})

        def write(*places):
            releases = {"db": {"chart": chart}, "app": {"chart": chart, "needs": ["db"]}}
            inventory = tenants(None, unique, *places, name=unique, releases=releases)
            fleet.write({key: value for key, value in inventory.items() if value})

        def ended(*args, code):
            targets = fleet.json(*args, "--skip-blocked", "--yes").expect(code).targets
            return endings({name.rpartition("-")[2]: each for name, each in targets.items()})

        write({"name": "a", "releases": {"app": HOLD}})
        fleet.run("run").expect(0)
        write(*({"name": place, "releases": {"db": HOLD}} for place in "ab"))
        run = ended("run", code=1)
        write({"name": "a", "releases": {"app": HOLD}})
        return SimpleNamespace(run=run, uninstall=ended("uninstall", code=1))

    def test_a_dependent_goes_on_only_if_the_held_release_is_healthy(self, seen):
        assert seen.run == {
            "a:db": "held",
            "a:app": "deployed",
            "b:db": "held",
            "b:app": "blocked DependencyFailed",
        }

    def test_what_a_held_release_needs_is_not_uninstalled(self, seen):
        assert seen.uninstall == {"a:db": "blocked StillNeeded", "a:app": "held"}


@pytest.mark.parametrize("home", ["crds", "templates"])
@pytest.mark.extended
def test_no_other_target_changes_a_held_ones_crd_or_namespace(
    home, fleet, write_chart, east, unique
):
    group, tenant = f"{unique}.example.com", f"{unique}-a"
    widgets = write_chart({"w.yaml": "{{ toYaml .Values.widget }}"}, name="app")

    def write(*fields, hold=False, spec=None):
        definition, templates = crd(group, *fields), {"config.yaml": CONFIG}
        files = {"crds/w.yaml": definition} if home == "crds" else {}
        templates |= {} if files else {"w.yaml": definition}
        operator = write_chart(templates, version=f"{len(fields)}.0.0", files=files)
        labelled = {"namespaceMetadata": {"labels": {"fields": "-".join(fields)}}}
        releases = {"op": {"chart": operator, "helm": {"crds": "apply"}, **labelled}}
        for key, more, given in (("app", {"hold": hold}, None), ("other", {}, spec)):
            values = {"widget": thing(f"{group}/v1", "Widget", key, spec=given or {"a": 1})}
            releases[key] = {"chart": widgets, "needs": ["op"], "values": values, **more}
        clusters = [{"name": "east", "namespaces": [tenant]}]
        top = {"name": unique, "health": {"settle": 0}}
        fleet.write({"releases": releases, "clusters": clusters, **top})

    def live():
        definition = east.get("CustomResourceDefinition", f"widgets.{group}")
        return fields_of(definition), east.get("Namespace", tenant)["metadata"]["labels"]["fields"]

    write("a")
    fleet.run("run").expect(0)
    write("a", "b", hold="INC-42")
    held = fleet.run("run", "-r", "op").expect(0 if home == "crds" else 3)
    assert f"{tenant}/app depends on it, and is held (INC-42)" in " ".join(held.output.split())
    assert live() == (["a"], "a")

    if home == "crds":
        write("a", "b", hold="INC-42", spec={"b": 2})
        assert fleet.json("plan").expect(3).states[f"east/{tenant}:other"] == "blocked"

    write("a", "b")
    fleet.run("run").expect(0)
    assert live() == (["a", "b"], "a-b")
