"""A password stays for as long as the data that it opens."""

import base64

from tests.support.cases import BROKEN, OBJECTS, config_map, endings
from tests.support.one_run import OneRunPerHelm, once
from tests.support.workloads import claim, thing, workload

EVERY_TIME = "pre-install,pre-upgrade"


def secret(**strings):
    return thing("v1", "Secret", "db", stringData=strings)


def hook_secret(events, **strings):
    found = secret(**strings)
    found["metadata"]["annotations"] = {"helm.sh/hook": events}
    return found


def encoded_secret(**strings):
    data = {key: base64.b64encode(text.encode()).decode() for key, text in strings.items()}
    return thing("v1", "Secret", "db", data=data)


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
                "hook": [hook_secret(EVERY_TIME, password="first"), workload()],
            }
        )
        rotation = {"stringData": {"password": "rotated"}}
        east.patch("Secret", "db", cases.namespace("rotated"), rotation)
        east.patch("Secret", "db", cases.namespace("hook"), rotation)
        charts = {
            "hook": [hook_secret(EVERY_TIME, password="rotated"), BROKEN],
            "rotated": [secret(password="rotated", mode="new"), BROKEN],
            "grown": [database(2, "Delete", image="crash:1")],
        }
        return cases.deploy(charts, code=1, grace="2s")

    def test_a_rotated_password_stays_and_the_rest_goes_back(self, failed, cases):
        assert failed["rotated"]["state"] == "rolled-back"
        found = strings(cases.get("rotated", "Secret", "db"))
        assert found == {"password": "rotated", "mode": "old"}

    def test_a_rotated_password_stays_in_a_hook(self, failed, cases):
        assert failed["hook"]["state"] == "rolled-back"
        assert strings(cases.get("hook", "Secret", "db")) == {"password": "rotated"}

    def test_a_stateful_set_goes_back_without_shrinking(self, failed, cases):
        assert failed["grown"]["state"] == "rolled-back"
        assert cases.image("grown", "StatefulSet", "db") == "app:1"
        assert cases.get("grown", "StatefulSet", "db")["spec"]["replicas"] == 2


def test_a_reinstall_does_not_overwrite_the_password_of_a_volume_that_stayed(cases):
    same = [secret(password="first"), database()]
    cases.deploy(
        {
            "same": same,
            "new": same,
            "hook": [hook_secret("pre-install", password="first"), database()],
            "tls": [secret(**{"password": "first", "tls.key": "old"}), database()],
            "renamed": [encoded_secret(password="first"), database()],
        }
    )
    cases.run("uninstall", "--yes")
    charts = {
        "same": same,
        "new": [secret(password="second"), database()],
        "hook": [hook_secret("pre-install", password="second"), database()],
        "tls": [secret(**{"password": "first", "tls.key": "new"}), database()],
        "renamed": [encoded_secret(admin="second"), database()],
    }
    again = cases.deploy(charts, "--skip-blocked", code=1)
    # A server-side apply would remove the former key, and a merge leaves it.
    assert "password" in strings(cases.get("renamed", "Secret", "db"))
    del again["renamed"]
    assert endings(again) == {
        "same": "deployed",
        "new": "blocked DataLoss",
        "hook": "blocked DataLoss",
        "tls": "deployed",
    }
    assert strings(cases.get("new", "Secret", "db")) == {"password": "first"}
    removal = cases.run("uninstall", "--dry-run", "--allow-data-loss")["same"]
    assert any(
        text.startswith("Secret/db will be deleted, although") for text in removal["warnings"]
    )


def test_a_password_outlasts_the_rollback_and_the_return_of_its_database(cases):
    cases.deploy({"key": [secret(other="a")], "whole": [config_map("app")]})
    added = [secret(other="a", password="first"), database()]
    cases.deploy({"key": added, "whole": added})
    cases.run("rollback", "--yes")
    assert strings(cases.get("key", "Secret", "db")) == {"other": "a", "password": "first"}
    again = cases.deploy({"whole": [secret(other="a", password="second"), database()]}, code=3)
    assert endings(again) == {"whole": "blocked DataLoss"}


def test_a_dropped_secret_stays_while_a_database_reads_it(cases):
    user = database(container={"envFrom": [{"secretRef": {"name": "db"}}]})
    password = secret(password="first")
    cases.deploy({"read": [password, user], "unread": [password, database()]})
    cases.deploy({"read": [user], "unread": [database()]})
    assert strings(cases.get("read", "Secret", "db")) == {"password": "first"}
    assert cases.get("unread", "Secret", "db") is None


def test_adopt_takes_a_password_that_an_uninstalled_release_has_left(cases):
    chart = [secret(password="first"), database()]
    cases.deploy({"db": chart})
    renamed = {"db": [secret(password="first"), {"release": "renamed"}]}
    assert endings(cases.deploy(renamed, "--adopt", code=3)) == {"db": "blocked Conflict"}
    cases.write({"db": chart})
    cases.run("uninstall", "--yes")
    assert endings(cases.deploy(renamed, code=3)) == {"db": "blocked Conflict"}
    assert endings(cases.deploy(renamed, "--adopt")) == {"db": "deployed"}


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
