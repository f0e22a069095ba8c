"""What only looks ready just after a change, and what only looks stuck. All at the defaults."""

import pytest

from tests.support.cases import ending
from tests.support.one_run import OneRun, once
from tests.support.real_node.images import IDLE
from tests.support.real_node.pods import init_container, shell
from tests.support.real_node.registry import Refused, Slow
from tests.support.workloads import pod_spec, thing, workload

DEAD = {"livenessProbe": {"tcpSocket": {"port": 1}, "periodSeconds": 2, "failureThreshold": 2}}
# Its first probe is due only as `health.settle` ends, and its third kills it.
DEAD_BY_DEFAULT = {"livenessProbe": {"tcpSocket": {"port": 1}}}
LAST_WORDS = "lost the database"


def unprobed(script, container=None):
    return workload(**shell(script, container=container, probe=None))


def pod_with_sidecar():
    proxy = init_container("trap 'exit 143' TERM; sleep 999 & wait", restartPolicy="Always")
    spec = pod_spec(**shell("sleep 2", restartPolicy="Never", initContainers=[proxy]))
    return thing("v1", "Pod", "once", spec={**spec, "terminationGracePeriodSeconds": 30})


class TestFirstInstalls(OneRun):
    @once
    def targets(cases, node):
        def pulled(*pulls):
            return workload(**shell(image=node.registry.image(pulls=pulls)))

        wanted = {
            "exits": [unprobed(f"echo {LAST_WORDS}; sleep 3; exit 1")],
            "killed": [unprobed(f"echo {LAST_WORDS}; {IDLE}", DEAD)],
            "killed-late": [unprobed(f"echo {LAST_WORDS}; {IDLE}", DEAD_BY_DEFAULT)],
            "root": [workload(**shell(securityContext={"runAsNonRoot": True}))],
            "stays": [unprobed(IDLE)],
            "throttled": [pulled(Refused(429), Slow(75))],
            "slow": [pulled(Refused(503), Slow(75))],
            "sidecar": [pod_with_sidecar()],
        }
        wanted["killed-late"].append({"rollout": {"timeout": "90s"}})
        return cases.deploy(wanted, code=1)

    @pytest.mark.parametrize("case", ["exits", "killed", "killed-late"])
    def test_a_container_that_does_not_stay_up_fails_with_its_log(self, targets, case):
        assert targets[case]["state"] == "rolled-back", targets[case]
        assert targets[case]["reason"] in ("CrashLoopBackOff", "ProbeFailing")
        assert LAST_WORDS in targets[case]["evidence"]

    def test_an_image_that_may_not_run_as_root_fails_before_the_timeout(self, targets):
        assert ending(targets["root"]) == "rolled-back NotReady"
        assert "runAsNonRoot" in targets["root"]["message"]
        assert "timed out" not in targets["root"]["message"]

    @pytest.mark.parametrize("case", ["stays", "throttled", "slow"])
    def test_what_comes_up_and_stays_up_is_deployed(self, targets, case):
        assert ending(targets[case]) == "deployed", targets[case]

    def test_a_sidecar_that_was_stopped_has_not_crashed(self, targets, cases):
        assert ending(targets["sidecar"]) == "deployed", targets["sidecar"]
        (sidecar,) = cases.get("sidecar", "Pod", "once")["status"]["initContainerStatuses"]
        assert sidecar["state"]["terminated"]["exitCode"] == 143
