"""`uninstall`, of listed targets and of orphans."""

from types import SimpleNamespace

import pytest

from tests.support.one_run import OneRunPerHelm, once
from tests.support.proxy import DROP, FaultProxy
from tests.support.tenants import CONFIG, VOLUME, by_tenant, tenants, when


def installed(cluster, unique):
    records = cluster.list("Secret", selector=f"owner=helm,name={unique}")
    return {record["metadata"]["namespace"].rpartition("-")[2] for record in records}


class TestUninstall(OneRunPerHelm):
    @once
    def refused(fleet, write_chart, east, unique):
        home = "{apiVersion: v1, kind: Namespace, metadata: {name: {{ .Release.Namespace }}}}\n"
        templates = {
            "config.yaml": CONFIG,
            "volume.yaml": when(".Values.data", VOLUME),
            "home.yaml": when(".Values.data", home),
        }
        chart = write_chart(templates)
        east.helm("install", unique, chart, "-n", f"{unique}-theirs", "--create-namespace")
        entries = ("plain", {"name": "data", "values": {"data": True}})
        fleet.write(tenants(chart, unique, *entries))
        fleet.run("run").expect(0)
        fleet.write(tenants(chart, unique, *entries, "theirs", "absent"))
        reasons = by_tenant(fleet.json("uninstall", "--yes").expect(3), "reason")
        return SimpleNamespace(reasons=reasons, installed=installed(east, unique))

    @once
    def done(refused, fleet):
        return fleet.json("uninstall", "--yes", "--allow-data-loss", "--adopt").expect(0)

    @pytest.mark.parametrize(
        ("tenant", "reason"), [("data", "DataLoss"), ("theirs", "AdoptionRequired")]
    )
    def test_a_volume_or_a_release_of_others_stops_it_all(self, refused, tenant, reason):
        assert refused.reasons[tenant] == reason
        assert refused.installed == {"plain", "data", "theirs"}

    def test_they_are_removed_when_asked(self, done, east, unique):
        removed = dict.fromkeys(("plain", "data", "theirs"), "removed")
        assert by_tenant(done) == {**removed, "absent": "unchanged"}
        assert installed(east, unique) == set()
        assert east.get("PersistentVolumeClaim", f"{unique}-data", f"{unique}-data") is None

    def test_a_namespace_is_never_removed(self, done, east, unique):
        assert east.get("Namespace", f"{unique}-data")["status"]["phase"] == "Active"


def test_orphans_are_what_the_whole_inventory_no_longer_lists(fleet, write_chart, east, unique):
    chart = write_chart({"config.yaml": CONFIG})
    east.helm("install", unique, chart, "-n", f"{unique}-theirs", "--create-namespace")
    fleet.write(tenants(chart, unique, "kept", "one", "two", name=unique))
    fleet.run("run").expect(0)
    fleet.write(tenants(chart, unique, "kept", name=unique))
    fleet.run("run").expect(0)
    listed = fleet.run("uninstall", "--orphans", "--yes", "-t", "*-kept").expect(2).output
    assert f"among the orphans: east/{unique}-one, east/{unique}-two" in listed
    assert installed(east, unique) == {"kept", "one", "two", "theirs"}

    first = fleet.json("uninstall", "--orphans", "--yes", "-t", "*-one").expect(0)
    assert by_tenant(first) == {"one": "removed"}
    assert by_tenant(fleet.json("uninstall", "--orphans", "--yes").expect(0)) == {"two": "removed"}

    assert installed(east, unique) == {"kept", "theirs"}
    records = east.list(
        "ConfigMap", "fleetdeploy", f"fleetdeploy.io/record,fleetdeploy.io/inventory={unique}"
    )
    assert [record["metadata"]["name"] for record in records] == [
        f"fleetdeploy.{unique}-{name}.{unique}" for name in ("kept", "two")
    ]


def test_orphans_need_an_inventory_with_a_name(lab, fleet, write_chart, unique):
    fleet.write(tenants(write_chart({"config.yaml": CONFIG}), unique, "a"))
    assert "needs a `name`" in fleet.run("uninstall", "--orphans", "--yes").expect(2).output


def test_a_target_of_a_silent_cluster_is_no_orphan_under_that_clusters_other_name(
    lab, fleet, write_chart, east, unique, tmp_path
):
    with FaultProxy(lab, "east") as proxy:
        detour = str(proxy.kubeconfig(tmp_path / "config"))
        clusters = [
            {"name": "vpn", "context": "east", "kubeconfig": detour, "namespaces": [f"{unique}-a"]},
            {"name": "east", "namespaces": [f"{unique}-b"]},
        ]
        fleet.write(
            tenants(write_chart({"config.yaml": CONFIG}), unique, clusters=clusters, name=unique)
        )
        fleet.run("run").expect(0)
        proxy.inject(DROP, times=None)
        result = fleet.json("uninstall", "--orphans", "--yes", "--skip-blocked").expect(1)
    assert f"may be vpn/{unique}-a" in result.targets[f"east/{unique}-a"]["message"]
    assert installed(east, unique) == {"a", "b"}
