"""What `run` waits for, and what it says meanwhile."""

import json
import time

import pytest
import yaml

from tests.support.cases import KEEP
from tests.support.one_run import OneRun, OneRunPerHelm, once
from tests.support.proxy import HANG
from tests.support.workloads import claim, job, pod_spec, thing, workload

# Room for every target to be applied and diagnosed on a busy machine.
TIMEOUT = {"rollout": {"timeout": "45s"}}
NEEDS_MIGRATION = workload(fate={"needs-job": "migrate"})
MIGRATION = job(annotations={"helm.sh/hook": "post-install"})
BALANCER = {"type": "LoadBalancer", "ports": [{"port": 80}]}
NO_ADDRESS = thing("v1", "Service", "front", {"lab.fleetdeploy.io/address": "never"}, spec=BALANCER)
LENIENT = {"strategy": {"rollingUpdate": {"maxUnavailable": 1}}}


def cause(target):
    return target.get("reason") or target["state"]


@pytest.mark.extended
class TestStalls(OneRun):
    """Only what may heal has a short timeout: the others must end by themselves."""

    @once
    def targets(cases, east, unique, eventually):
        east.create_namespace(f"{unique}-quota")
        east.apply(
            thing("v1", "ResourceQuota", "tiny", spec={"hard": {"pods": "0"}}), f"{unique}-quota"
        )
        eventually(lambda: cases.get("quota", "ResourceQuota", "tiny")["status"]["used"])
        # Its earlier tries give half a minute to read a log, which the last takes with it at once.
        vanishing = {"backoffLimit": 2, "ttlSecondsAfterFinished": 0}
        from_secret = {"envFrom": [{"secretRef": {"name": "login"}}]}
        from_config_map = [{"name": "files", "configMap": {"name": "settings"}}]
        bare = pod_spec("crash:1", restartPolicy="Never")
        stalls = {
            "pull": [workload(image="missing:4.9")],
            "invalid": [workload(image="Not/An/Image")],
            "crash": [workload(image="crash:1", fate={"log": "cannot reach the database"})],
            "memory": [workload("StatefulSet", image="oom:1")],
            "job": [job(image="crash:1", spec=vanishing)],
            "pod": [thing("v1", "Pod", "once", spec=bare)],
            "node": [workload(nodeSelector={"gpu": "yes"}), TIMEOUT],
            "secret": [workload(container=from_secret), TIMEOUT],
            "mount": [workload("DaemonSet", volumes=from_config_map), TIMEOUT],
            "probe": [workload(image="unready:1", spec=LENIENT), TIMEOUT],
            "quota": [workload(), TIMEOUT],
            "claim": [claim(storage_class="nowhere"), TIMEOUT],
            "address": [NO_ADDRESS, TIMEOUT],
            "hook": [
                job(fate={"ready-after": 3600}, annotations={"helm.sh/hook": "pre-install"}),
                TIMEOUT,
            ],
            "unused": [
                claim(storage_class="on-demand"),
                thing("v1", "Service", "s", spec=BALANCER),
            ],
            "no-wait": [workload(image="unready:1"), {"health": {"wait": False}}],
        }
        # All start before the first fails. `address` is kept for the test of its hint.
        return cases.deploy(stalls, code=1, perCluster=len(stalls), grace="1s", onFailure="keep")

    @once
    def hinted(targets, cases):
        line = yaml.safe_load(targets["address"]["hint"].partition("inventory: ")[2])
        return cases.deploy({"address": [NO_ADDRESS, line]})

    @pytest.mark.parametrize(
        ("case", "reason", "words"),
        [
            ("pull", "ImagePullBackOff", []),
            ("invalid", "InvalidImageName", []),
            ("crash", "CrashLoopBackOff", ["exit code 1", "cannot reach the database"]),
            ("memory", "OOMKilled", []),
            ("job", "JobFailed", ["Job/migrate", "simulated crash"]),
            ("pod", "PodFailed", []),
            ("node", "Unschedulable", ["node affinity/selector"]),
            ("secret", "MissingConfig", ["login"]),
            ("mount", "MissingConfig", ["DaemonSet/web", "settings"]),
            ("probe", "ProbeFailing", ["statuscode: 503"]),
            ("quota", "QuotaExceeded", ["tiny"]),
            ("claim", "ClaimUnbound", ["PersistentVolumeClaim/data", "nowhere"]),
            ("address", "NoAddress", ["Service/front"]),
            ("hook", "Timeout", ["Job/migrate: the hook is still running"]),
        ],
    )
    def test_a_stall_ends_with_its_cause(self, targets, case, reason, words):
        assert cause(targets[case]) == reason
        assert all(word in json.dumps(targets[case]) for word in words), targets[case]

    @pytest.mark.parametrize("case", ["unused", "no-wait"])
    def test_what_need_not_be_waited_for_is_deployed(self, targets, case):
        assert cause(targets[case]) == "deployed"

    def test_a_failed_pull_names_the_workload_and_the_image(self, targets):
        assert targets["pull"]["message"] == "Deployment/web: cannot pull image missing:4.9"

    def test_the_line_that_the_hint_offers_accepts_a_service_with_no_address(self, hinted):
        assert cause(hinted["address"]) == "unchanged"


def test_a_stall_is_named_while_it_lasts_and_the_target_may_still_heal(
    fleet, write_chart, east, unique, eventually
):
    service = thing(
        "v1", "Service", "front", {"lab.fleetdeploy.io/address": "never"}, spec=BALANCER
    )
    chart = write_chart({"service.yaml": service})
    clusters = [{"name": "east", "namespaces": [unique]}]
    fleet.write({"chart": chart, "clusters": clusters, "rollout": {"grace": "1s"}})
    process = fleet.start("run")
    eventually(lambda: "Service/front: the load balancer has no address" in process.output())
    east.patch(
        "Service",
        "front",
        unique,
        {"metadata": {"annotations": {"lab.fleetdeploy.io/address": None}}},
    )
    process.finish().expect(0)


def test_healthy_old_pods_do_not_hide_a_new_revision_that_crashes(cases, east, unique):
    cases.deploy({"web": [workload()]})
    targets = cases.deploy({"web": [workload(image="crash:2"), KEEP]}, code=1, grace="1s")
    assert cause(targets["web"]) == "CrashLoopBackOff"
    assert east.get("Deployment", "web", f"{unique}-web")["status"]["availableReplicas"] == 1


def test_a_hook_may_get_its_image_long_after_grace(cases, fleet, east, eventually):
    spec = pod_spec("missing:1", restartPolicy="Never")
    hook = thing("v1", "Pod", "seed", {"helm.sh/hook": "pre-install"}, spec=spec)
    cases.write({"web": [hook]}, grace="1s")
    process = fleet.start("run")
    eventually(lambda: "Pod/seed (hook): cannot pull image" in process.output())
    time.sleep(4)
    live = cases.get("web", "Pod", "seed")["spec"]["containers"]
    corrected = {"spec": {"containers": [each | {"image": "app:1"} for each in live]}}
    east.patch("Pod", "seed", cases.namespace("web"), corrected)
    process.finish().expect(0)


class TestHookJobs(OneRunPerHelm):
    @once
    def targets(cases):
        notes = {"helm.sh/hook": "pre-install", "helm.sh/hook-delete-policy": "hook-failed"}
        failing = job(
            image="crash:1",
            fate={"log": "no such table"},
            spec={"backoffLimit": 0},
            annotations=notes,
        )
        return cases.deploy({"needs": [NEEDS_MIGRATION, MIGRATION], "fails": [failing]}, code=1)

    def test_pods_may_need_a_post_install_job(self, targets):
        assert cause(targets["needs"]) == "deployed"

    def test_a_failed_hook_leaves_its_log(self, targets):
        assert cause(targets["fails"]) == "HookFailed"
        assert targets["fails"]["message"].startswith("Job/migrate: the hook failed")
        assert "exit code 1" in targets["fails"]["message"]
        assert "no such table" in targets["fails"]["evidence"]


def test_a_failed_hook_leaves_its_log_though_helm_hears_of_it_first(cases, proxy, tmp_path):
    def holding_our_watches(seen):
        return HANG if "watch=" in seen.path and not seen.by_helm else None

    notes = {"helm.sh/hook": "pre-install", "helm.sh/hook-delete-policy": "hook-failed"}
    hook = thing("v1", "Pod", "seed", notes, spec=pod_spec("crash:1", restartPolicy="Never"))
    cases.write({"web": [hook]})
    proxy.choose = holding_our_watches
    env = {"KUBECONFIG": proxy.kubeconfig(tmp_path / "config")}
    target = cases.run("run", code=1, env=env)["web"]
    assert cause(target) == "HookFailed"
    assert "fatal: simulated crash, exiting with code 1" in target["evidence"]


@pytest.mark.extended
class TestHooksAfterReady(OneRun):
    @once
    def targets(cases):
        stuck = [NEEDS_MIGRATION, MIGRATION, {"rollout": {"timeout": "30s"}}]
        wanted = {"stuck": stuck, "fine": [workload(), MIGRATION]}
        return cases.deploy(wanted, code=1, hooks="after-ready")

    def test_pods_that_do_not_need_the_hook_are_deployed(self, targets):
        assert cause(targets["fine"]) == "deployed"

    def test_a_deadlock_is_named(self, targets):
        assert cause(targets["stuck"]) == "HookDeadlock"
        assert "Job/migrate" in targets["stuck"]["message"]
        assert "hooks: immediate" in targets["stuck"]["hint"]
