"""What `run` waits for, and what it says meanwhile. Each run holds many cases, one a namespace."""

import json

import pytest
import yaml

from tests.support.workloads import claim, job, pod_spec, thing, workload

# Room for every target to be applied and diagnosed on a busy machine.
TIMEOUT = {"rollout": {"timeout": "20s"}}
NEEDS_MIGRATION = workload(fate={"needs-job": "migrate"})
MIGRATION = job(annotations={"helm.sh/hook": "post-install"})
BALANCER = {"type": "LoadBalancer", "ports": [{"port": 80}]}


@pytest.fixture
def deploy(cases):
    return lambda each, code, **rollout: cases.deploy(each, code=code, onFailure="keep", **rollout)


def endings(targets):
    return {case: target.get("reason") or target["state"] for case, target in targets.items()}


def test_each_stall_ends_with_its_cause_and_only_what_may_heal_gets_the_whole_timeout(
    deploy, east, unique
):
    east.create_namespace(f"{unique}-quota")
    east.apply(
        thing("v1", "ResourceQuota", "tiny", spec={"hard": {"pods": "0"}}), f"{unique}-quota"
    )
    never = {"lab.fleetdeploy.io/address": "never"}
    lenient = {"strategy": {"rollingUpdate": {"maxUnavailable": 1}}}
    from_secret = {"envFrom": [{"secretRef": {"name": "login"}}]}
    from_config_map = [{"name": "files", "configMap": {"name": "settings"}}]
    bare = pod_spec("crash:1", restartPolicy="Never")
    targets = deploy(
        {
            "pull": [workload(image="missing:4.9")],
            "invalid": [workload(image="Not/An/Image")],
            "crash": [workload(image="crash:1", fate={"log": "cannot reach the database"})],
            "memory": [workload("StatefulSet", image="oom:1")],
            "job": [job(image="crash:1", spec={"backoffLimit": 0, "ttlSecondsAfterFinished": 0})],
            "pod": [thing("v1", "Pod", "once", spec=bare)],
            "node": [workload(nodeSelector={"gpu": "yes"}), TIMEOUT],
            "secret": [workload(container=from_secret), TIMEOUT],
            "mount": [workload("DaemonSet", volumes=from_config_map), TIMEOUT],
            "probe": [workload(image="unready:1", spec=lenient), TIMEOUT],
            "quota": [workload(), TIMEOUT],
            "claim": [claim(storage_class="nowhere"), TIMEOUT],
            "address": [thing("v1", "Service", "front", never, spec=BALANCER), TIMEOUT],
            "hook": [
                job(fate={"ready-after": 3600}, annotations={"helm.sh/hook": "pre-install"}),
                TIMEOUT,
            ],
            "unused": [
                claim(storage_class="on-demand"),
                thing("v1", "Service", "s", spec=BALANCER),
            ],
            "no-wait": [workload(image="unready:1"), {"health": {"wait": False}}],
        },
        1,
    )
    assert endings(targets) == {
        "pull": "ImagePullBackOff",
        "invalid": "InvalidImageName",
        "crash": "CrashLoopBackOff",
        "memory": "OOMKilled",
        "job": "JobFailed",
        "pod": "PodFailed",
        "node": "Unschedulable",
        "secret": "MissingConfig",
        "mount": "MissingConfig",
        "probe": "ProbeFailing",
        "quota": "QuotaExceeded",
        "claim": "ClaimUnbound",
        "address": "NoAddress",
        "hook": "Timeout",
        "unused": "deployed",
        "no-wait": "deployed",
    }
    assert targets["pull"]["message"] == "Deployment/web: cannot pull image missing:4.9"
    for case, words in {
        "crash": ["exit code 1", "cannot reach the database"],
        "job": ["Job/migrate", "simulated crash"],
        "node": ["node affinity/selector"],
        "secret": ["login"],
        "mount": ["DaemonSet/web", "settings"],
        "probe": ["statuscode: 503"],
        "quota": ["tiny"],
        "claim": ["PersistentVolumeClaim/data", "nowhere"],
        "address": ["Service/front"],
        "hook": ["Job/migrate: the hook is still running"],
    }.items():
        assert all(word in json.dumps(targets[case]) for word in words), targets[case]

    line = yaml.safe_load(targets["probe"]["hint"].partition("inventory: ")[2])
    accepted = deploy({"probe": [workload(image="unready:1", spec=lenient), line]}, 0)
    assert endings(accepted) == {"probe": "unchanged"}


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


def test_healthy_old_pods_do_not_hide_a_new_revision_that_crashes(deploy, east, unique):
    deploy({"web": [workload()]}, 0)
    targets = deploy({"web": [workload(image="crash:2")]}, 1)
    assert endings(targets) == {"web": "CrashLoopBackOff"}
    assert east.get("Deployment", "web", f"{unique}-web")["status"]["availableReplicas"] == 1


def test_pods_may_need_a_post_install_job_and_a_failed_hook_leaves_its_log(deploy, helm_major):
    notes = {"helm.sh/hook": "pre-install", "helm.sh/hook-delete-policy": "hook-failed"}
    doomed = job(
        image="crash:1", fate={"log": "no such table"}, spec={"backoffLimit": 0}, annotations=notes
    )
    targets = deploy({"needs": [NEEDS_MIGRATION, MIGRATION], "fails": [doomed]}, 1)
    assert endings(targets) == {"needs": "deployed", "fails": "HookFailed"}
    assert targets["fails"]["message"].startswith("Job/migrate: the hook failed")
    assert "exit code 1" in targets["fails"]["message"]
    assert "no such table" in targets["fails"]["evidence"]


def test_a_deadlock_behind_a_hook_that_waits_for_readiness_is_named(deploy):
    cases = {"stuck": [NEEDS_MIGRATION, MIGRATION], "fine": [workload(), MIGRATION]}
    cases["stuck"].append({"rollout": {"timeout": "12s"}})
    targets = deploy(cases, 1, hooks="after-ready")
    assert endings(targets) == {"stuck": "HookDeadlock", "fine": "deployed"}
    assert "Job/migrate" in targets["stuck"]["message"]
    assert "hooks: immediate" in targets["stuck"]["hint"]
