"""What `status` and `plan` tell of earlier runs, on a machine that made none of them."""

import json

import pytest

from tests.support.charts import DEPLOYMENT
from tests.support.markdown import Page
from tests.support.one_run import OneRun, once

SECRET = "Not An Image But A Secret"
ELSEWHERE = {"FLEETDEPLOY_STATE_DIR": "another-machine", "IMAGE": SECRET}


def orphans(result, unique):
    return [each["id"].replace(f"{unique}-", "") for each in result.expect(0).json["orphans"]]


@pytest.mark.extended
class TestPastAndOrphans(OneRun):
    @once
    def inventory(fleet, write_chart, unique, east):
        """`gone` is no longer listed. Nor are `moved`, `removed` and `held`."""
        chart = write_chart({"web.yaml": DEPLOYMENT})

        def write(*cases, name=unique, failing=False, **more):
            namespaces = [{"name": f"{unique}-{case}"} for case in cases]
            if failing:
                namespaces[0]["values"] = {"image": "${{ secrets.image }}"}
            clusters = [{"name": "east", "namespaces": namespaces}]
            secrets = {"image": {"env": "IMAGE"}}
            found = {"name": name, "chart": chart, "secrets": secrets, "clusters": clusters, **more}
            fleet.write(found)
            return found

        write("failed", "fine", "gone", "moved", "removed", "held")
        fleet.run("run", env={"IMAGE": SECRET, "FLEETDEPLOY_RUN_ID": "first"}).expect(0)
        write("failed", failing=True)
        fleet.run("run", env={"IMAGE": SECRET, "FLEETDEPLOY_RUN_ID": "second"}).expect(1)
        write("moved", name=f"{unique}-other")
        fleet.run("run", "--adopt", "--reapply", env={"IMAGE": SECRET}).expect(0)
        east.helm("uninstall", unique, "-n", f"{unique}-removed", "--keep-history")
        hold = {"selector": f"namespace={unique}-held", "hold": "INC-42"}
        return write("failed", "fine", overrides=[hold])

    @once
    def status(inventory, fleet):
        return fleet.json("status", env=ELSEWHERE).expect(0)

    def test_status_tells_the_images_and_the_last_run(self, status, unique):
        told = [
            (each["images"], each["lastRun"]["run"], each["lastRun"]["undone"])
            for each in status.targets.values()
        ]
        assert told == [(["app:1"], "second", True), (["app:1"], "first", False)]

    def test_status_tells_the_last_failure_of_a_target_that_is_healthy_again(self, status):
        failure, none = (each["lastFailure"] for each in status.targets.values())
        assert (failure["run"], failure["reason"], none) == ("second", "InvalidImageName", None)

    def test_the_record_holds_no_secret(self, inventory, unique, east):
        record = east.get("ConfigMap", f"fleetdeploy.{unique}-failed.{unique}", "fleetdeploy")
        assert "***" in record["data"]["record.json"]
        assert SECRET not in json.dumps(record)

    @pytest.mark.parametrize("form", ["plain", "markdown"])
    def test_people_are_told_all_but_the_old_failure(self, inventory, fleet, unique, form):
        shown = fleet.run("status", "-o", form, env=ELSEWHERE).expect(0).stdout
        shown = Page(shown).text if form == "markdown" else shown
        for words in ("app:1", "second (undone)", "--orphans"):
            assert words in shown
        assert "InvalidImageName" not in shown

    def test_only_what_is_ours_unlisted_and_not_held_is_an_orphan(self, status, unique):
        assert orphans(status, unique) == ["east/gone"]

    def test_a_selection_makes_no_orphan_and_chooses_among_them(self, inventory, fleet, unique):
        assert orphans(fleet.json("plan", "-t", "*-fine", env=ELSEWHERE), unique) == []
        others = fleet.json("plan", "-l", f"namespace!={unique}-failed", env=ELSEWHERE)
        assert orphans(others, unique) == ["east/gone"]

    def test_what_another_shard_lists_under_another_name_is_no_orphan(
        self, inventory, fleet, unique
    ):
        alias = {"name": "twin", "context": "east", "namespaces": [f"{unique}-gone"]}
        both = {**inventory, "clusters": [*inventory["clusters"], alias]}
        (path := fleet.folder / "twins.yaml").write_text(json.dumps(both, default=str))
        result = fleet.json("plan", "--shard", "0/2", inventory=path, env=ELSEWHERE)
        assert {each["cluster"] for each in result.targets.values()} == {"east"}
        assert orphans(result, unique) == []

    def test_without_the_right_to_look_nothing_is_said(
        self, inventory, fleet, unique, limited_user
    ):
        kubeconfig = limited_user([f"{unique}-failed", f"{unique}-fine"])
        result = fleet.json("status", env={**ELSEWHERE, "KUBECONFIG": kubeconfig})
        assert orphans(result, unique) == []
        assert "may not" not in result.output
