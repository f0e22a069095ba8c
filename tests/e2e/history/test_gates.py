"""A wave opens only on proof about what really ran, and writes over nobody's hotfix."""

import signal

from tests.support.cases import ending, endings
from tests.support.meanwhile import PAUSE, go_on, kubectl_set_image, start_paused
from tests.support.waiting import eventually
from tests.support.workloads import workload


def waves(cases, **canary):
    first = {"name": "canary", "selector": f"namespace={cases.namespace('canary')}", **canary}
    return [first, {"name": "prod", "requires": "canary"}]


def test_a_hotfix_during_the_canarys_soak_is_not_overwritten(cases, fleet, east):
    everywhere = ("canary", "helm", "kubectl", "ours", "early", "scaled")
    cases.deploy({case: [workload()] for case in everywhere})
    hotfix = cases.write({"ours": [workload(image="app:fix")]}, file="hotfix.yaml")
    early = cases.write({"early": [workload(image="app:2")]}, file="early.yaml")
    wanted = {case: [workload(image="app:2")] for case in everywhere}
    cases.write(wanted, waves=waves(cases, checks=[PAUSE]), maxFailures=5)

    process = start_paused(fleet)
    cases.helm("helm", "upgrade", workload(image="app:fix"))
    kubectl_set_image(east, cases.namespace("kubectl"), "app:fix")
    cases.run("run", "-m", "Stop the leak", inventory=hotfix, env={"FLEETDEPLOY_ACTOR": "on-call"})
    cases.run("run", inventory=early)
    east.patch("Deployment", "web", cases.namespace("scaled"), {"spec": {"replicas": 2}})
    go_on(fleet)
    targets = cases.targets(process.finish().expect(1))

    assert {case: (ending(targets[case]), cases.image(case)) for case in everywhere} == {
        "canary": ("deployed", "app:2"),
        "helm": ("failed ChangedSince", "app:fix"),
        "kubectl": ("failed ChangedSince", "app:fix"),
        "ours": ("failed ChangedSince", "app:fix"),
        "early": ("unchanged", "app:2"),
        "scaled": ("deployed", "app:2"),
    }
    assert "(by on-call: Stop the leak) has made revision 2" in targets["ours"]["message"]


def test_the_old_pods_of_a_canary_that_was_undone_by_hand_prove_nothing(cases, fleet, east):
    def write(image):
        both = {case: [workload(image=image)] for case in ("canary", "prod")}
        cases.write(both, waves=waves(cases, soak="1s"), grace="5m")

    write("app:1")
    cases.run("run")
    write("crash:2")
    process = fleet.start("run")
    eventually(lambda: "CrashLoop" in process.output())
    process.send_signal(signal.SIGTERM)
    process.finish().expect(143)
    kubectl_set_image(east, cases.namespace("canary"), "app:1")

    assert cases.run("run", "-t", "*-prod", code=3)["prod"]["reason"] == "RequirementUnmet"
    cases.run("run", code=1)
    assert cases.run("run", "-t", "*-prod", code=3)["prod"]["reason"] == "RequirementUnmet"
    assert cases.statuses("prod") == ["deployed"]


def test_production_takes_only_the_images_that_the_canary_has_proven(cases, fleet):
    def write(canary, **production):
        images = {"canary": canary, **production}
        cases.write({case: [workload(image=images[case])] for case in images}, waves=waves(cases))

    write("app:1", untried="app:1", proven="app:1", own="app:1")
    cases.run("run")
    for image in ("app:2", "app:3"):
        write(image)
        cases.run("run")
    write("app:3", untried="app:9", proven="app:2", own="unrelated:9")

    assert endings(cases.run("run", "--skip-blocked", code=1)) == {
        "canary": "unchanged",
        "untried": "blocked RequirementUnmet",
        "proven": "deployed",
        "own": "deployed",
    }
    assert cases.run("run", "--ignore-requires")["untried"]["state"] == "deployed"
    history = fleet.run("history", "-t", "*-untried", "-o", "json", "--inventory").json["changes"]
    assert history[0]["result"] == "with --ignore-requires"

    write("app:3", untried="app:3")
    cases.run("run")
    write("app:3", untried="app:9")
    assert cases.run("run")["untried"]["state"] == "deployed"


def test_a_shared_patch_and_a_version_that_was_rolled_back_are_not_proven(cases, fleet):
    def write(image, *settings):
        both = {case: [workload(image=image), *settings] for case in ("canary", "prod")}
        cases.write(both, waves=waves(cases))

    def only(case, *command, code=0):
        return cases.run(*command, "-t", f"*-{case}", code=code)[case]

    write("app:1")
    cases.run("run")
    patch = {"target": {"kind": "Deployment"}, "patch": {"spec": {"minReadySeconds": 0}}}
    write("app:1", {"patches": [patch]})
    assert "has never run this patch of Deployment" in only("prod", "plan", code=3)["message"]
    only("canary", "run")
    assert only("prod", "run")["state"] == "deployed"

    write("app:2", {"patches": [patch]})
    only("canary", "run")
    only("prod", "plan")
    only("canary", "rollback", "--yes")
    assert only("prod", "plan", code=3)["reason"] == "RequirementUnmet"


def test_an_image_is_proven_only_once_a_pod_has_run_it(cases, fleet, east):
    def write(image):
        body = workload("StatefulSet", spec={"updateStrategy": {"type": "OnDelete"}}, image=image)
        cases.write({"canary": [body], "prod": [body]}, waves=waves(cases, soak="1s"))

    write("app:1")
    cases.run("run")
    write("app:2")
    assert "has updated none of its pods" in cases.run("run", code=1)["prod"]["message"]

    canary = cases.namespace("canary")
    east.delete("Pod", "web-0", canary)
    eventually(lambda: east.get("StatefulSet", "web", canary)["status"].get("updatedReplicas"))
    assert "soaks for 1s" in fleet.run("run").expect(0).output
