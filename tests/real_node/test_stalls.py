"""What a real kubelet reports of a pod that does not start, and what `run` makes of it."""

import itertools
import json

import pytest

from tests.support.one_run import OneRun, once
from tests.support.real_node.components import REGISTRY
from tests.support.real_node.pods import HTTP_PROBE, SERVE, init_container, shell
from tests.support.real_node.registry import Refused
from tests.support.workloads import job, workload

# Room for the pod to start and be probed on a busy machine.
TIMEOUT = {"rollout": {"timeout": "45s"}}
CRASH = "echo cannot reach the database; exit 3"
NO_SUCH_PAGE = {**HTTP_PROBE, "httpGet": {"port": 8080, "path": "/absent"}}


class TestStalls(OneRun):
    @once
    def targets(cases, node):
        private = node.registry.image(pulls=itertools.repeat(Refused(403)))
        never_started = {"startupProbe": {**NO_SUCH_PAGE, "failureThreshold": 300}}
        from_secret = {"envFrom": [{"secretRef": {"name": "login"}}]}
        sidecar = init_container(CRASH, "proxy", restartPolicy="Always")
        hook = {"helm.sh/hook": "pre-install", "helm.sh/hook-delete-policy": "hook-failed"}
        stalls = {
            "tag": [workload(image=f"{REGISTRY}/busybox:4.9")],
            "private": [workload(image=private)],
            "invalid": [workload(image="Not/An/Image")],
            "never": [workload(image=private, container={"imagePullPolicy": "Never"}), TIMEOUT],
            "crash": [workload(**shell(CRASH, probe=HTTP_PROBE))],
            "command": [workload(**shell(container={"command": ["serve"]}))],
            "init": [workload(**shell(initContainers=[init_container(CRASH)]))],
            "sidecar": [workload(**shell(initContainers=[sidecar]))],
            "job": [job(spec={"backoffLimit": 0}, **shell(CRASH))],
            "hook": [job(spec={"backoffLimit": 0}, annotations=hook, **shell(CRASH))],
            "probe": [workload(**shell(SERVE, probe=NO_SUCH_PAGE)), TIMEOUT],
            "startup": [workload(**shell(SERVE, container=never_started)), TIMEOUT],
            "secret": [workload(**shell(container=from_secret)), TIMEOUT],
        }
        return cases.deploy(stalls, code=1, perCluster=len(stalls), grace="1s", onFailure="keep")

    @pytest.mark.parametrize(
        ("case", "reason", "words"),
        [
            ("tag", "ImagePullBackOff", ["busybox:4.9", "not found"]),
            ("private", "ImagePullBackOff", ["403 Forbidden"]),
            ("invalid", "InvalidImageName", ["Not/An/Image"]),
            ("never", "ImagePullBackOff", ["Never"]),
            ("crash", "CrashLoopBackOff", ["exit code 3", "cannot reach the database"]),
            ("command", "CrashLoopBackOff", ["executable file not found"]),
            ("init", "CrashLoopBackOff", ["prepare", "cannot reach the database"]),
            ("sidecar", "CrashLoopBackOff", ["proxy", "cannot reach the database"]),
            ("job", "JobFailed", ["Job/migrate", "cannot reach the database"]),
            ("hook", "HookFailed", ["exit code 3", "cannot reach the database"]),
            ("probe", "ProbeFailing", ["Readiness probe failed", "404"]),
            ("startup", "ProbeFailing", ["Startup probe failed", "404"]),
            ("secret", "MissingConfig", ["login"]),
        ],
    )
    def test_a_stall_ends_with_its_cause(self, targets, case, reason, words):
        assert targets[case]["reason"] == reason, targets[case]
        assert all(word in json.dumps(targets[case]) for word in words), targets[case]
