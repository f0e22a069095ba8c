"""A password stays for as long as the data that it opens."""

import base64

from tests.support.cases import BROKEN, OBJECTS, endings
from tests.support.one_run import OneRunPerHelm, once
from tests.support.workloads import claim, thing, workload


def secret(**strings):
    return thing("v1", "Secret", "db", stringData=strings)


def database(replicas=1, when_scaled="Retain", **pod):
    spec = {
        "replicas": replicas,
        "podManagementPolicy": "Parallel",
        "volumeClaimTemplates": [claim()],
        "persistentVolumeClaimRetentionPolicy": {"whenScaled": when_scaled},
    }
    return workload("StatefulSet", "db", spec, **pod)


def strings(found):
    return {key: base64.b64decode(value).decode() for key, value in found["data"].items()}


class TestAFailedUpgrade(OneRunPerHelm):
    @once
    def failed(cases, east):
        cases.deploy(
            {
                "rotated": [secret(password="first", mode="old"), workload()],
                "grown": [database(1, "Delete")],
            }
        )
        rotation = {"stringData": {"password": "rotated"}}
        east.patch("Secret", "db", cases.namespace("rotated"), rotation)
        charts = {
            "rotated": [secret(password="rotated", mode="new"), BROKEN],
            "grown": [database(2, "Delete", image="crash:1")],
        }
        return cases.deploy(charts, code=1, grace="2s")

    def test_a_rotated_password_stays_and_the_rest_goes_back(self, failed, cases):
        assert failed["rotated"]["state"] == "rolled-back"
        found = strings(cases.get("rotated", "Secret", "db"))
        assert found == {"password": "rotated", "mode": "old"}

    def test_a_stateful_set_goes_back_without_shrinking(self, failed, cases):
        assert failed["grown"]["state"] == "rolled-back"
        assert cases.image("grown", "StatefulSet", "db") == "app:1"
        assert cases.get("grown", "StatefulSet", "db")["spec"]["replicas"] == 2


def test_a_reinstall_does_not_overwrite_the_password_of_a_volume_that_stayed(cases):
    same = [secret(password="first"), database()]
    cases.deploy({"same": same, "new": same})
    cases.run("uninstall", "--yes")
    charts = {"same": same, "new": [secret(password="second"), database()]}
    again = cases.deploy(charts, "--skip-blocked", code=1)
    assert endings(again) == {"same": "deployed", "new": "blocked DataLoss"}
    assert strings(cases.get("new", "Secret", "db")) == {"password": "first"}
    removal = cases.run("uninstall", "--dry-run", "--allow-data-loss")["same"]
    assert any(
        text.startswith("Secret/db will be deleted, although") for text in removal["warnings"]
    )


def test_a_password_in_a_needed_release_stays_with_its_dependents_volume(
    fleet, write_chart, east, unique
):
    chart = write_chart(OBJECTS)
    user = database(container={"envFrom": [{"secretRef": {"name": "db"}}]})
    unused = thing("v1", "Secret", "unused", stringData={"a": "b"})
    releases = {
        "keys": {"chart": chart, "values": {"objects": [secret(password="first"), unused]}},
        "db": {"chart": chart, "needs": ["keys"], "values": {"objects": [user]}},
    }
    clusters = [{"name": "east", "namespaces": [unique]}]
    fleet.write({"name": unique, "releases": releases, "clusters": clusters})
    fleet.run("run").expect(0)
    fleet.run("uninstall", "--yes").expect(0)
    assert [found["metadata"]["name"] for found in east.list("Secret", unique)] == ["db"]
