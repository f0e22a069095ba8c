"""Upgrades of running applications, judged by what their Services answer afterwards."""

from tests.support.cases import ending
from tests.support.one_run import OneRun, once
from tests.support.real_node.components import REGISTRY
from tests.support.real_node.pods import HTTP_PROBE, SERVE, service, shell
from tests.support.workloads import claim, thing, workload


def web(tag, script=SERVE):
    pod = shell(script, f"{REGISTRY}/busybox:{tag}", probe=HTTP_PROBE)
    return [workload(**pod), service()]


def database(tag, storage_class):
    """Each start adds the image's tag to a file on the pod's volume."""
    mount = {"volumeMounts": [{"name": "data", "mountPath": "/tmp"}]}
    script = f"echo $TAG >> /tmp/starts; {SERVE}"
    pod = shell(script, f"{REGISTRY}/busybox:{tag}", mount, probe=HTTP_PROBE)
    spec = {"replicas": 2, "volumeClaimTemplates": [claim(storage_class=storage_class)]}
    return [workload("StatefulSet", spec=spec, **pod), service()]


def volume(name, storage_class):
    spec = {
        "accessModes": ["ReadWriteOnce"],
        "capacity": {"storage": "1Mi"},
        "storageClassName": storage_class,
        "hostPath": {"path": f"/var/lib/volumes/{name}", "type": "DirectoryOrCreate"},
    }
    return thing("v1", "PersistentVolume", name, spec=spec)


class TestUpgrades(OneRun):
    @once
    def targets(cases, node, unique):
        for ordinal in range(2):
            node.apply(volume(f"{unique}-{ordinal}", unique))
        cases.deploy({"good": web(1), "bad": web(1), "stateful": database(1, unique)})
        second = {"good": web(2), "bad": web(2, "exit 1"), "stateful": database(2, unique)}
        return cases.deploy(second, code=1, grace="1s")

    def test_a_good_version_answers(self, targets, cases, node):
        assert ending(targets["good"]) == "deployed"
        assert node.fetch("web", cases.namespace("good")) == "2\n"

    def test_after_a_version_that_crashes_the_old_one_answers(self, targets, cases, node):
        assert ending(targets["bad"]) == "rolled-back CrashLoopBackOff"
        assert node.fetch("web", cases.namespace("bad")) == "1\n"

    def test_every_pod_of_a_stateful_set_is_replaced(self, targets, cases, node):
        assert ending(targets["stateful"]) == "deployed"
        pods = node.list("Pod", cases.namespace("stateful"))
        assert [pod["spec"]["containers"][0]["image"][-1] for pod in pods] == ["2", "2"]

    def test_a_stateful_set_keeps_its_data(self, targets, cases, node):
        assert node.fetch("web", cases.namespace("stateful"), "/starts") == "1\n2\n"
