"""What a failure leaves behind, and which faults are no failure at all."""

import json
import sys

from tests.support.cases import BROKEN, GATED, KEEP, config_map, endings, hook
from tests.support.proxy import FaultProxy, Reply
from tests.support.workloads import claim, job, thing, workload

FIRST, UNREADY = workload(image="app:1"), workload(image="unready:2")


def service(name):
    return thing("v1", "Service", name, spec={"ports": [{"port": 80}]})


def test_a_failed_first_install_is_removed_but_for_older_data(
    cases, east, eventually, unique, helm_major
):
    for case in ("refused", "data"):
        east.create_namespace(cases.namespace(case))
    # Each Service passes the plan's dry run, and together they are one too many.
    quota = thing("v1", "ResourceQuota", "one", spec={"hard": {"services": "1"}})
    east.apply(quota, cases.namespace("refused"))
    eventually(lambda: cases.get("refused", "ResourceQuota", "one")["status"]["used"])
    five = [config_map("a"), config_map("b"), service("front"), service("back"), FIRST]
    old = claim("old")
    old["metadata"]["annotations"] = {"helm.sh/resource-policy": "keep"}
    cases.helm("data", "install", old)
    cases.helm("data", "uninstall")
    unguard = {"metadata": {"annotations": {"helm.sh/resource-policy": None}}}
    before = east.patch("PersistentVolumeClaim", "old", cases.namespace("data"), unguard)
    picky = claim("picky", storage_class="nowhere")
    picky["spec"]["volumeName"] = unique

    data = [claim("old"), claim("new"), picky, BROKEN]
    targets = cases.deploy({"refused": five, "data": data}, code=1)

    assert endings(targets) == {
        "refused": "rolled-back Rejected",
        "data": "rolled-back InvalidImageName",
    }
    assert targets["refused"]["message"].startswith(("Service/front: ", "Service/back: "))
    assert not any(cases.get("refused", each["kind"], each["metadata"]["name"]) for each in five)
    assert cases.statuses("refused") == cases.statuses("data") == []
    claims = east.list("PersistentVolumeClaim", cases.namespace("data"))
    assert [each["metadata"]["name"] for each in claims] == ["old", "picky"]
    assert claims[0]["metadata"]["uid"] == before["metadata"]["uid"]
    assert "PersistentVolumeClaim/old may hold older data, and stays" in targets["data"]["notes"]


def test_a_failed_upgrade_returns_to_the_newest_healthy_revision_if_there_is_one(
    cases, fleet, east, eventually, helm_major
):
    cases.deploy(
        {
            "dropped": [FIRST, config_map("old")],
            "older": [FIRST],
            "edited": [FIRST],
            "overtaken": [FIRST],
            "stuck": [FIRST, hook("pre-rollback", "crash:1")],
        }
    )
    cases.helm("older", "upgrade", UNREADY)
    cases.helm("plain", "install", FIRST)
    cases.helm("sick", "install", UNREADY)
    eventually(lambda: cases.get("plain", "Deployment", "web")["status"]["availableReplicas"])

    slow = {"edited": [UNREADY], "overtaken": [UNREADY]}
    broken = {case: [BROKEN] for case in ("older", "plain", "sick", "stuck")}
    cases.write({"dropped": [BROKEN, config_map("new")], **broken, **slow})
    process = fleet.start("run", "-o", "json")
    eventually(lambda: all(cases.statuses(case) == ["superseded", "deployed"] for case in slow))
    # The image now has another manager, which is a conflict for Helm 4.
    east.patch("Deployment", "web", cases.namespace("edited"), {"spec": BROKEN["spec"]})
    cases.helm("overtaken", "upgrade", BROKEN)
    targets = cases.targets(process.finish().expect(1))

    undone = ["dropped", "older", "plain", "edited"]
    assert endings(targets) == {
        **dict.fromkeys(undone, "rolled-back InvalidImageName"),
        "sick": "failed InvalidImageName",
        "overtaken": "failed InvalidImageName",
        "stuck": "failed CleanupFailed",
    }
    for case in undone:
        assert (cases.image(case), cases.statuses(case)[-1]) == ("app:1", "deployed")
        assert targets[case]["notes"] == ["rolled back to revision 1, which is healthy again"]
    assert cases.get("dropped", "ConfigMap", "old")
    assert not cases.get("dropped", "ConfigMap", "new")
    assert "fleetdeploy.io/inventory" not in cases.revisions("plain")[-1]["metadata"]["labels"]
    assert "no earlier revision is known to have been healthy" in targets["sick"]["notes"][0]
    assert targets["overtaken"]["notes"] == ["left alone, as someone else has made revision 3"]
    assert "Not An Image; then the cleanup failed: Job/hook: " in targets["stuck"]["message"]
    assert cases.statuses("stuck")[-1] == "failed"


def test_a_kept_failure_fails_again_while_it_is_unhealthy(cases):
    first = cases.deploy({"web": [BROKEN, KEEP]}, code=1)
    again = cases.run("run", code=1)
    assert endings(first) == endings(again) == {"web": "failed InvalidImageName"}
    assert (again["web"]["action"], cases.statuses("web")) == ("none", ["deployed"])


def test_a_changed_job_is_replaced_unless_it_is_at_work(cases):
    def uid(case):
        return cases.get(case, "Job", "migrate")["metadata"]["uid"]

    no_wait = {"health": {"wait": False}}
    cases.deploy({"done": [job()], "undone": [job()], "busy": [job(fate=GATED), no_wait]})
    busy = uid("busy")
    targets = cases.deploy(
        {
            "done": [job(image="app:2")],
            # It never gets to run, so it does not stand in the way of the rollback.
            "undone": [job(image="Not An Image")],
            "busy": [job(image="app:2")],
        },
        "--skip-blocked",
        code=1,
    )
    assert endings(targets) == {
        "done": "deployed",
        "undone": "rolled-back InvalidImageName",
        "busy": "blocked JobRunning",
    }
    assert cases.image("done", "Job", "migrate") == "app:2"
    assert cases.get("done", "Job", "migrate")["status"]["succeeded"] == 1
    assert cases.image("undone", "Job", "migrate") == "app:1"
    assert uid("busy") == busy


def test_a_run_outlasts_an_expired_token_throttling_and_a_stale_watch(
    cases, fleet, lab, tmp_path, eventually
):
    version = "client.authentication.k8s.io/v1"
    credential = json.dumps({"apiVersion": version, "status": {"token": lab.token()}})
    logins = tmp_path / "logins"
    script = f"open({str(logins)!r}, 'a').write('.'); print({credential!r})"
    user = {"exec": {"apiVersion": version, "command": sys.executable, "args": ["-Sc", script]}}
    cases.write({"web": [workload(fate=GATED)]})
    with FaultProxy(lab, "east") as proxy:
        proxy.inject(Reply(401, "Unauthorized"), "POST", "/configmaps")
        proxy.inject(Reply(429, retry_after=1), "POST", "/leases")
        proxy.inject(Reply(429, retry_after=1), "POST", "/secrets")  # Helm's own request.
        proxy.inject(Reply(410, "too old resource version"), "GET", "watch=", times=2)
        config = proxy.kubeconfig(tmp_path / "config", user)
        process = fleet.start("run", "-o", "json", env={"KUBECONFIG": config})
        eventually(lambda: proxy.count("GET", "watch=") > 2 and cases.statuses("web"))
        cases.open_gate("web")
        assert endings(cases.targets(process.finish().expect(0))) == {"web": "deployed"}
    assert logins.read_text() == ".."
    assert proxy.count("POST", "/secrets") == 2


def test_lost_contact_is_unknown_and_never_a_rollback(cases, fleet, lab, tmp_path, eventually):
    cases.helm("web", "install", FIRST)
    cases.write({"web": [UNREADY]}, timeout="12s")
    with FaultProxy(lab, "east") as proxy:
        config = proxy.kubeconfig(tmp_path / "config")
        process = fleet.start("run", "-o", "json", env={"KUBECONFIG": config})
        eventually(lambda: cases.statuses("web") == ["superseded", "deployed"])
    assert cases.targets(process.finish().expect(1))["web"]["state"] == "unknown"
    assert cases.statuses("web") == ["superseded", "deployed"]


def test_an_object_is_named_even_when_the_webhook_that_refuses_it_does_not(cases, lab, tmp_path):
    cases.write({"web": [config_map("a"), service("front"), FIRST]})
    with FaultProxy(lab, "east") as proxy:
        # The lab calls no webhooks.
        denial = Reply(400, 'admission webhook "guard" denied the request: no')
        proxy.inject(denial, "POST", "/services?fieldManager=helm")
        env = {"KUBECONFIG": proxy.kubeconfig(tmp_path / "config")}
        target = cases.run("run", code=1, helm=3, env=env)["web"]
    assert (target["state"], target["reason"]) == ("rolled-back", "Rejected")
    assert target["message"].startswith("Service/front: ")
