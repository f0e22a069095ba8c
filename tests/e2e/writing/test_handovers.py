"""Objects that pass to a release from another one, from `crds/` or from nobody."""

import time

import pytest

from tests.support.cases import BROKEN, OBJECTS, config_map, ending, endings
from tests.support.crds import crd
from tests.support.one_run import OneRunPerHelm, once
from tests.support.workloads import thing, workload

OWNER = "meta.helm.sh/release-name"


class TestAnObjectThatMovesWithinAStack(OneRunPerHelm):
    """`app` needs `base`. The object moves up to `app`, or down to `base`."""

    @once
    def deploy(fleet, write_chart, unique):
        chart = write_chart(OBJECTS)

        def run(*holders, code=0):
            releases = {"base": {"chart": chart}, "app": {"chart": chart, "needs": ["base"]}}
            for (name, release), objects in zip(releases.items(), holders, strict=True):
                release["values"] = {"objects": [config_map(name), *objects]}
            clusters = [{"name": "east", "namespaces": [unique]}]
            fleet.write({"name": unique, "releases": releases, "clusters": clusters})
            return fleet.json("run").expect(code)

        return run

    @once
    def look(east, unique):
        def owners_and_data():
            found = (east.get("ConfigMap", name, unique) for name in ("up", "down"))
            return [
                (live["metadata"]["uid"], live["metadata"]["annotations"][OWNER], live["data"])
                for live in found
            ]

        return owners_and_data

    @once
    def first(deploy, look):
        deploy([config_map("up", old="1")], [config_map("down", old="1")])
        return look()

    @once
    def moved(first, deploy, look):
        deploy([config_map("down", new="1")], [config_map("up", new="1")])
        return look()

    def test_it_is_handed_over_in_place(self, first, moved):
        assert moved == [(first[0][0], "app", {"new": "1"}), (first[1][0], "base", {"new": "1"})]

    @once
    def rolled_back(moved, fleet, look):
        fleet.run("rollback", "--yes").expect(0)
        return look()

    def test_a_rollback_hands_it_back(self, first, rolled_back):
        assert rolled_back == first

    @once
    def failed(rolled_back, deploy, look):
        deploy([config_map("down", new="1"), BROKEN], [config_map("up", new="1")], code=1)
        return look()

    def test_a_taker_that_fails_hands_it_back(self, first, failed):
        assert failed == first


class TestObjectsThatNobodyOwns(OneRunPerHelm):
    @once
    def planned(cases, east, write_chart, unique):
        definition = crd(f"{unique}.example.com", "size")
        write_chart(OBJECTS, files={"crds/widget.yaml": definition})
        cases.deploy({"crd": [], "upgrade": [], "failed-upgrade": []})
        write_chart(OBJECTS)
        east.apply(thing(f"{unique}.example.com/v1", "Widget", "data"), cases.namespace("crd"))
        ours = config_map("app", mode="ours", dropped="same")
        planned = {"install": [ours, workload()], "upgrade": [ours]}
        planned |= {"failed-install": [ours, BROKEN], "failed-upgrade": [ours, BROKEN]}
        for case in planned:
            east.create_namespace(cases.namespace(case))
            theirs = config_map("app", mode="theirs", dropped="same", extra="1")
            east.apply(theirs, cases.namespace(case))
        east.apply(workload(), cases.namespace("install"))
        return planned | {"crd": [definition]}

    @once
    def blocked(planned, cases):
        return cases.deploy(planned, code=3)

    def test_they_block_and_the_message_names_the_flag(self, blocked):
        for target in blocked.values():
            assert target["state"] == "blocked"
            assert "--adopt" in f"{target['message']} {target['hint']}"

    @once
    def adopted(planned, blocked, cases):
        return cases.deploy(planned, "--adopt", code=1)

    @pytest.mark.parametrize("case", ["install", "upgrade"])
    def test_adopt_takes_them_and_keeps_what_the_chart_does_not_set(self, adopted, cases, case):
        live = cases.get(case, "ConfigMap", "app")
        assert ending(adopted[case]) == "deployed"
        assert (live["data"]["mode"], live["data"]["extra"]) == ("ours", "1")
        assert OWNER in live["metadata"]["annotations"]

    def test_an_adopted_workload_keeps_its_pods(self, adopted, east, cases):
        assert len(east.list("ReplicaSet", cases.namespace("install"))) == 1

    def test_a_crd_moves_into_the_templates_with_its_objects(self, adopted, cases, unique):
        assert ending(adopted["crd"]) == "deployed"
        assert cases.get("crd", f"Widget.{unique}.example.com", "data")

    @pytest.mark.parametrize("case", ["failed-install", "failed-upgrade"])
    def test_an_undo_does_not_delete_them(self, adopted, cases, case):
        assert cases.get(case, "ConfigMap", "app")["data"]["extra"] == "1"

    @once
    def later(adopted, cases):
        later = [config_map("app", mode="later")]
        return cases.deploy({"upgrade": later, "install": [*later, workload(image="app:2")]})

    def test_a_later_upgrade_changes_and_drops_what_they_had_too(self, later, cases):
        assert endings(later) == {"upgrade": "deployed", "install": "deployed"}
        assert cases.image("install") == "app:2"
        assert cases.get("upgrade", "ConfigMap", "app")["data"] == {"mode": "later", "extra": "1"}


@pytest.mark.parametrize("change", ["install", "upgrade"])
def test_an_undo_spares_what_was_adopted_though_a_restore_has_made_it_anew(
    change, fleet, east, write_chart, unique
):
    chart = write_chart(OBJECTS)

    def run(*names):
        values = {"objects": [config_map(name) for name in names]}
        clusters = [{"name": "east", "namespaces": [unique]}]
        fleet.write({"chart": chart, "values": values, "clusters": clusters})
        fleet.run("run", "--adopt").expect(0)

    east.create_namespace(unique)
    if change == "upgrade":
        run("first")
    east.apply(config_map("theirs"), unique)
    run("first", "theirs", "new")

    backup = east.get("ConfigMap", "theirs", unique)
    east.delete("ConfigMap", "theirs", unique)
    time.sleep(1)  # Objects are dated to the second.
    metadata = {key: backup["metadata"][key] for key in ("name", "labels", "annotations")}
    east.apply({**backup, "metadata": metadata}, unique)

    fleet.run("rollback", "--yes").expect(0)
    assert east.get("ConfigMap", "theirs", unique)
    assert not east.get("ConfigMap", "new", unique)
