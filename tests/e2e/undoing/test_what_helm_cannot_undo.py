"""Volume claims that cannot go back, and objects that have no name."""

import pytest

from tests.support.cases import BROKEN, config_map, ending, endings, hook
from tests.support.one_run import OneRun, OneRunPerHelm, once
from tests.support.workloads import claim, job, thing, workload


def sized(size, **spec):
    body = claim()
    body["spec"] |= {"resources": {"requests": {"storage": size}}, **spec}
    return body


def unnamed(body):
    annotations = body["metadata"]["annotations"]
    return {**body, "metadata": {"generateName": "migrate-", "annotations": annotations}}


class TestRollbackOverAClaim(OneRunPerHelm):
    @once
    def targets(cases, east, unique):
        growing = thing("storage.k8s.io/v1", "StorageClass", unique, allowVolumeExpansion=True)
        east.apply({**growing, "provisioner": "lab.fleetdeploy.io/none"})
        for case in ("grown", "failed"):
            volume = {
                "capacity": {"storage": "2Mi"},
                "accessModes": ["ReadWriteOnce"],
                "storageClassName": unique,
                "csi": {"driver": "lab.fleetdeploy.io", "volumeHandle": f"{unique}-{case}"},
            }
            east.apply(thing("v1", "PersistentVolume", f"{unique}-{case}", spec=volume))
        small, large = (sized(size, storageClassName=unique) for size in ("1Mi", "2Mi"))
        old, new = workload(image="app:1"), workload(image="app:2")
        cases.deploy({"grown": [small, old], "failed": [small, old], "bound": [claim(), old]})

        volume_name = cases.get("bound", "PersistentVolumeClaim", "data")["spec"]["volumeName"]
        pinned = sized("1Mi", volumeName=volume_name)
        second = {"grown": [large, new], "failed": [large, BROKEN], "bound": [pinned, new]}
        failed = cases.deploy(second, code=1)["failed"]
        return {**cases.run("rollback", "--yes"), "failed": failed}

    @pytest.mark.parametrize(
        ("case", "state", "size"),
        [
            ("grown", "deployed", "2Mi"),
            ("failed", "rolled-back", "2Mi"),
            ("bound", "deployed", "1Mi"),
        ],
    )
    def test_the_claim_stays_as_it_is_and_the_rest_goes_back(
        self, targets, cases, case, state, size
    ):
        assert (targets[case]["state"], cases.image(case)) == (state, "app:1")
        assert cases.statuses(case)[-1] == "deployed"
        spec = cases.get(case, "PersistentVolumeClaim", "data")["spec"]
        assert (spec["resources"]["requests"]["storage"], "volumeName" in spec) == (size, True)


def test_an_object_with_a_generated_name_is_blocked(cases, helm_major):
    cases.write({"plain": [unnamed(job())], "hook": [unnamed(hook("pre-install"))]})
    targets = cases.run("plan", code=3)
    assert endings(targets) == dict.fromkeys(("plain", "hook"), "blocked Rejected")
    assert all("generateName" in each["message"] for each in targets.values())


class TestReleaseWithAnUnnamedObject(OneRun):
    @once
    def stuck(cases):
        for case in ("failed", "uninstalling", "removed"):
            with pytest.raises(AssertionError, match="name may not be empty"):
                cases.helm(case, "install", config_map("settings"), unnamed(job()))
        for case in ("uninstalling", "removed"):
            with pytest.raises(AssertionError, match="failed to delete"):
                cases.helm(case, "uninstall")

    @once
    def targets(stuck, cases):
        mended = [config_map("settings"), job()]
        return cases.deploy({"failed": mended, "uninstalling": mended}, "--adopt")

    @pytest.mark.parametrize("case", ["failed", "uninstalling"])
    def test_a_corrected_chart_is_installed(self, targets, case):
        assert ending(targets[case]) == "deployed"

    @once
    def removed(targets, cases):
        cases.write({"removed": []})
        return cases.run("uninstall", "--yes", "--adopt")["removed"]

    def test_it_can_be_uninstalled(self, removed, cases):
        assert (ending(removed), cases.statuses("removed")) == ("removed", [])
