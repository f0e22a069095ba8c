"""An undo takes back what its plan names, goes back only to what was healthy, and loses no data."""

import json
import shlex
import signal

import pytest

from tests.support.cases import BROKEN, GATED, config_map, endings, hook
from tests.support.meanwhile import kubectl_set_image
from tests.support.waiting import eventually
from tests.support.workloads import claim, thing, workload

PASSWORD = thing("v1", "Secret", "db", stringData={"password": "made-at-install"})
MOUNT = [{"name": "data", "persistentVolumeClaim": {"claimName": "data"}}]
FREEZE = {"freezes": [{"from": "2000-01-01", "to": "2099-01-01", "reason": "year end"}]}


def as_run(name):
    return {"env": {"FLEETDEPLOY_RUN_ID": name}}


def uid(cases, case, kind, name):
    return cases.get(case, kind, name)["metadata"]["uid"]


def database(image, storage_class="standard"):
    templates = {"volumeClaimTemplates": [claim("data", storage_class)], "serviceName": "db"}
    return workload("StatefulSet", "db", templates, image=image)


def test_a_failed_install_stays_whole_if_it_has_data_and_else_goes_whole(cases, east, unique):
    restored = {
        "capacity": {"storage": "1Mi"},
        "accessModes": ["ReadWriteOnce"],
        "storageClassName": unique,
        "hostPath": {"path": "/restored"},
        "claimRef": {"namespace": cases.namespace("restored"), "name": "data"},
    }
    east.apply(thing("v1", "PersistentVolume", unique, spec=restored))

    def with_data(image):
        return {
            "database": [PASSWORD, database(image)],
            "restored": [PASSWORD, claim("data", unique), workload(image=image, volumes=MOUNT)],
        }

    def data():
        kept = [(case, "Secret", "db") for case in ("database", "restored")]
        kept += [("database", "PersistentVolumeClaim", "data-db-0")]
        kept += [("restored", "PersistentVolumeClaim", "data")]
        return [uid(cases, *place) for place in kept]

    empty = [PASSWORD, claim("data", "none"), database("app:1", "none"), BROKEN]
    assert endings(cases.deploy(with_data("Not An Image") | {"empty": empty}, code=1)) == {
        "database": "failed InvalidImageName",
        "restored": "failed InvalidImageName",
        "empty": "rolled-back InvalidImageName",
    }
    assert not cases.get("empty", "Secret", "db")
    namespace = cases.namespace("empty")
    eventually(lambda: not east.list("PersistentVolumeClaim", namespace))
    before = data()

    assert set(endings(cases.deploy(with_data("app:1"))).values()) == {"deployed"}
    assert data() == before


def test_a_failed_check_keeps_a_first_install_that_has_data(cases):
    waves = [{"name": "all", "checks": [{"name": "smoke", "command": ["false"]}]}]
    used = [PASSWORD, claim(), workload(volumes=MOUNT)]
    targets = cases.deploy({"used": used, "stateless": [PASSWORD]}, code=1, waves=waves)

    assert endings(targets) == {
        "used": "failed CheckFailed",
        "stateless": "rolled-back CheckFailed",
    }
    assert cases.get("used", "Secret", "db")
    assert "deletionTimestamp" not in cases.get("used", "PersistentVolumeClaim", "data")["metadata"]


@pytest.mark.extended
def test_a_tenant_whose_soak_never_ran_is_left_alone_later(cases, fleet, east):
    cases.deploy({"upgraded": [workload(spec={"replicas": 1})]})
    serving = [PASSWORD, workload(spec={"replicas": 1}, image="app:2")]
    waves = [{"name": "all", "soak": "1h"}]
    first = cases.deploy(
        {"new": serving, "upgraded": serving, "bad": [BROKEN]}, code=1, waves=waves
    )
    assert (first["new"]["state"], first["upgraded"]["state"]) == ("deployed", "deployed")
    for case in ("new", "upgraded"):
        east.patch("Deployment", "web", cases.namespace(case), {"spec": {"replicas": 0}})

    cases.write({"new": serving, "upgraded": serving}, waves=waves, grace="1s", timeout="10s")
    cases.run("plan", "--out", "plan.json")
    later = [cases.run("run", "--plan", "plan.json", code=1)]
    with fleet.inventory.open("a") as inventory:
        inventory.write(f"\nschedule: {json.dumps(FREEZE)}\n")
    later.append(cases.run("run", "--skip-failed", code=1))

    assert {target["state"] for run in later for target in run.values()} == {"failed"}
    assert cases.statuses("new") == ["deployed"]
    assert cases.statuses("upgraded") == ["superseded", "deployed"]


def test_rollback_never_passes_over_a_run_that_made_no_revision(cases):
    cases.deploy({"a": [PASSWORD]})
    cases.write({"a": [PASSWORD, {"namespaceMetadata": {"labels": {"team": "wrong"}}}]})
    cases.run("run", **as_run("labels"))

    target = cases.run("rollback", "--yes", code=3)["a"]
    assert "run labels" in target["message"]
    assert "cannot be taken back" in target["message"]
    assert cases.statuses("a") == ["deployed"]


def test_a_rollback_that_is_cut_short_never_makes_the_bad_revision_a_goal(cases, fleet):
    def write(image):
        hooks = {
            "failing": hook("post-rollback", "crash"),
            "cut": hook("post-rollback", fate=GATED),
        }
        cases.write({case: [workload(image=image), hooks[case]] for case in hooks})

    write("app:1")
    cases.run("run")
    write("Bad Two")
    process = fleet.start("run")
    eventually(lambda: cases.get("cut", "Job", "hook") and "CleanupFailed" in process.output())
    process.send_signal(signal.SIGKILL)
    process.finish()
    cases.drop_locks()
    cases.open_gate("cut")

    rerun = cases.run("run", "--skip-failed", "--recover-pending", code=1)
    assert rerun["cut"]["state"] == "rolled-back"
    assert cases.statuses("cut")[-1] == "deployed"
    write("Bad Three")
    cases.run("run", code=1)
    assert (cases.image("failing"), cases.image("cut")) == ("app:1", "app:1")


def test_rollback_leaves_the_inventory_whose_default_name_is_ours(cases, unique):
    mine = cases.write({"mine": [PASSWORD]}, name=unique, file="mine.yaml")
    cases.run("run")
    cases.deploy({"theirs": [PASSWORD]})

    assert endings(cases.run("rollback", "--yes", inventory=mine)) == {"mine": "removed"}
    assert cases.statuses("theirs") == ["deployed"]


@pytest.mark.extended
def test_a_rollback_names_what_goes_back_and_suggests_no_more_than_the_change(
    cases, fleet, write_chart
):
    def deploy(run, version, *flags, **values):
        template = {"all.yaml": json.dumps(config_map("app", size="{{ .Values.size }}"))}
        namespaces = [
            {"name": cases.namespace(case), "values": {"size": values.get(case, "small")}}
            for case in ("canary", "prod", "other")
        ]
        chart = write_chart(template, version=version)
        fleet.write({"chart": chart, "clusters": [{"name": "east", "namespaces": namespaces}]})
        cases.run("run", "--message", f"the {run}", *flags, **as_run(run))

    deploy("install", "1.0.0")
    deploy("canary", "2.0.0", "-t", "*-canary")
    deploy("hotfix", "1.0.0", "-t", "*-other", other="large")
    deploy("promotion", "2.0.0", "-t", "*-prod")
    deploy("tuning", "2.0.0", "-t", "*-canary", canary="large")

    wide = cases.run("rollback", "--since", "canary", "--dry-run")
    assert "values go back: size" in wide["other"]["why"]
    assert wide["canary"]["why"].endswith("values go back: size")
    assert "also undoes run tuning (by " in wide["canary"]["warnings"][0]
    assert (
        fleet.run("rollback", "--since", "canary", "--dry-run").stdout.count("2.0.0 -> 1.0.0") == 2
    )

    cases.run("rollback", "--yes")
    [advice] = fleet.json("rollback", "--run", "promotion", "--yes").expect(0).json["warnings"]
    suggested = shlex.split(advice.partition(": fleetdeploy ")[2])
    assert list(cases.run(*suggested, "--yes", inventory=False)) == ["canary"]
    assert cases.get("other", "ConfigMap", "app")["data"] == {"size": "large"}

    deploy("again", "2.0.0", "-t", "*-prod")
    fleet.write(fleet.inventory.read_text().replace("2.0.0", "1.0.0"))
    assert "chart downgrade 2.0.0 -> 1.0.0" in cases.run("plan")["prod"]["why"]


def test_a_volume_that_outlives_its_workload_keeps_its_password(cases, east):
    with_data = [PASSWORD, database("app:1")]
    before = dict.fromkeys(("removed", "turned-off", "gone"), with_data) | {"stateless": [PASSWORD]}
    cases.deploy(before)
    now = before | {"turned-off": [config_map("a")]}
    cases.deploy(now)
    east.delete("StatefulSet", "db", cases.namespace("gone"))
    targets = cases.run("uninstall", "--yes")

    stays = "Secret/db stays, as it may open PersistentVolumeClaim/data-db-0, which stays"
    assert stays in targets["removed"]["warnings"]
    kept = [case for case in now if cases.get(case, "Secret", "db")]
    assert kept == ["removed", "turned-off", "gone"]


@pytest.mark.extended
def test_a_rollback_names_a_hotfix_and_never_restores_what_only_crashed(cases, east):
    cases.deploy({"crashed": [database("Not An Image")], "edited": [workload()]}, code=1)
    cases.deploy({"crashed": [database("app:1")], "edited": [workload(), config_map("a")]})
    kubectl_set_image(east, cases.namespace("edited"), "app:fix")

    targets = cases.run("rollback", "--dry-run", code=3)
    assert "revision 1" in targets["crashed"]["message"]
    assert "was never healthy" in targets["crashed"]["message"]
    (warning,) = targets["edited"]["warnings"]
    assert warning.startswith("this also sets back what was edited by hand: Deployment/web (")


def test_an_id_that_is_left_set_makes_no_single_run_of_several(cases):
    cases.write({"a": [config_map("app", v="1")], "b": [config_map("app")]})
    cases.run("run", **as_run("left"))
    cases.write({"a": [config_map("app", v="2")], "b": [config_map("app")]})
    cases.run("run", **as_run("left"))

    assert endings(cases.run("rollback", "--yes")) == {"a": "deployed"}
    assert cases.get("a", "ConfigMap", "app")["data"] == {"v": "1"}
    assert endings(cases.run("rollback", "--yes")) == {"a": "unchanged"}


def test_the_past_follows_a_renamed_inventory_and_includes_former_targets(cases, fleet, unique):
    both = {case: [config_map("app")] for case in ("a", "b")}
    cases.write(both, name=f"{unique}-old")
    cases.run("run", **as_run("first"))
    cases.write(both, name=f"{unique}-new")
    cases.run("run", "--adopt")
    cases.write({"a": both["a"]}, name=f"{unique}-new")

    shown = fleet.run("history", "--inventory").expect(0).stdout
    assert all(text in shown for text in ("run first", cases.namespace("a"), cases.namespace("b")))
