"""Objects that several releases hold together."""

import json
import sys

import pytest

from tests.support.charts import DEPLOYMENT, write_file
from tests.support.one_run import OneRun, once
from tests.support.tenants import BINDING, CONFIG, ROLE, by_tenant, give_away, tenants, uid, when
from tests.support.workloads import thing

SHARED = [{"kind": "ClusterRole*", "name": "*-reader"}]
TEMPLATES = {
    "role.yaml": ROLE,
    "binding.yaml": BINDING,
    "config.yaml": CONFIG,
    "web.yaml": when(".Values.image", DEPLOYMENT),
}
BROKEN = {"image": "Not An Image"}


class Reader:
    """The chart's role and binding, as they are in the cluster."""

    def __init__(self, cluster, unique):
        self._cluster, self._name = cluster, f"{unique}-reader"

    @property
    def role(self):
        return self._cluster.get("ClusterRole", self._name)

    @property
    def binding(self):
        return self._cluster.get("ClusterRoleBinding", self._name)

    @property
    def reads(self):
        return sorted(rule["resources"][0] for rule in self.role["rules"])

    @property
    def tenants(self):
        """Those with a subject in the binding, which must also be the recorded claimants."""
        namespaces = [subject["namespace"] for subject in self.binding["subjects"]]
        for each in (self.role, self.binding):
            record = json.loads(each["metadata"]["annotations"]["fleetdeploy.io/claimants"])
            assert [name.partition("/")[0] for name in record["claimants"]] == namespaces
        return [namespace.rpartition("-")[2] for namespace in namespaces]


@pytest.fixture
def reader(east, unique):
    return Reader(east, unique)


@pytest.fixture
def write(fleet, write_chart, unique):
    chart = write_chart(TEMPLATES)

    def write(*namespaces, chart=chart, **top):
        fleet.write(tenants(chart, unique, *namespaces, **{"shared": SHARED, **top}))

    return write


def test_an_object_outlives_each_claimant_and_goes_with_the_last(
    write, fleet, east, reader, unique, helm_major
):
    write("a", "b", "c", {"name": "d", "values": BROKEN})
    result = fleet.json("run").expect(1)
    assert by_tenant(result)["d"] == "rolled-back"
    assert f"subject ServiceAccount {unique}-b/reader" in result.json["shared"][1]["details"]
    assert reader.tenants == ["a", "b", "c"]
    first = uid(reader.binding)

    east.helm("uninstall", unique, "-n", f"{unique}-a", major=helm_major)
    assert reader.tenants == ["a", "b", "c"]
    write("b", "c")
    assert by_tenant(fleet.json("run").expect(0)) == {"b": "unchanged", "c": "unchanged"}
    assert (reader.tenants, uid(reader.binding)) == (["b", "c"], first)

    fleet.run("uninstall", "--yes").expect(0)
    assert (reader.role, reader.binding) == (None, None)


def test_an_unchanged_target_edits_no_shared_object_during_a_freeze(
    write, fleet, east, reader, unique
):
    write("a", "b")
    fleet.run("run").expect(0)
    east.helm("uninstall", unique, "-n", f"{unique}-a")
    write("b", schedule={"freezes": [{"from": "2020-01-01", "to": "2099-01-01"}]})
    assert by_tenant(fleet.json("run").expect(0)) == {"b": "unchanged"}
    assert reader.tenants == ["a", "b"]


@pytest.mark.extended
def test_a_role_holds_the_union_while_versions_differ_and_a_rollback_takes_its_rules_back(
    write, write_chart, fleet, reader, unique
):
    write("a", "b")
    fleet.run("run").expect(0)
    newer = write_chart(TEMPLATES, {"reads": "nodes"}, version="2.0.0")

    write("a", {"name": "b", "values": BROKEN}, chart=newer)
    assert by_tenant(fleet.json("run", "-t", "*-b").expect(1)) == {"b": "rolled-back"}
    assert (reader.reads, reader.tenants) == (["pods"], ["a", "b"])

    plan = fleet.run("run", "-t", "*-a").expect(0).stdout
    assert "rule 'get on nodes' is only for chart 2.0.0" in plan
    assert reader.reads == ["nodes", "pods"]

    fleet.run("rollback", "--yes").expect(0)
    assert (reader.reads, reader.tenants) == (["pods"], ["a", "b"])

    write("a", "b", chart=newer)
    fleet.run("run").expect(0)
    assert reader.reads == ["nodes"]


@pytest.mark.extended
def test_an_owned_object_becomes_shared_and_goes_back_to_helm_without_being_deleted(
    write, write_chart, fleet, east, reader, unique, helm_major
):
    chart, home = write_chart(TEMPLATES), f"{unique}-a"
    east.helm("install", unique, chart, "-n", home, "--create-namespace", major=helm_major)
    uids = uid(reader.role), uid(reader.binding)

    write("a", "b")
    fleet.run("run", "-t", "*-b").expect(0)
    assert reader.tenants == ["a", "b"]
    assert "kind: ClusterRole" not in east.helm("get", "manifest", unique, "-n", home).stdout
    assert east.get("Secret", f"fleetdeploy-shared.{unique}", home)

    fleet.run("uninstall", "--yes", "-t", "*-b").expect(0)
    assert reader.tenants == ["a"]
    write("a", shared=[])
    fleet.run("run").expect(0)
    assert "fleetdeploy" not in json.dumps([reader.role["metadata"], reader.binding["metadata"]])
    assert east.get("Secret", f"fleetdeploy-shared.{unique}", home) is None

    east.helm("upgrade", unique, chart, "-n", home, "--set=reads=nodes", major=helm_major)
    assert (reader.reads, uid(reader.role), uid(reader.binding)) == (["nodes"], *uids)
    east.helm("uninstall", unique, "-n", home, major=helm_major)
    assert (reader.role, reader.binding) == (None, None)


class TestWhatCannotBeShared(OneRun):
    @once
    def conflicts(fleet, write_chart, east, unique):
        east.apply(thing("rbac.authorization.k8s.io/v1", "ClusterRole", f"{unique}-reader"))
        give_away(east, "ClusterRole", f"{unique}-reader")
        differing = {"name": "b", "values": {"role": "view"}}
        fleet.write(tenants(write_chart(TEMPLATES), unique, "a", differing, shared=SHARED))
        role, binding = fleet.json("plan").expect(3).json["conflicts"]
        return {"role": role, "binding": binding}

    def test_another_releases_object_is_never_taken(self, conflicts):
        assert conflicts["role"]["owner"] == "other/thief"

    def test_differing_content_blocks(self, conflicts):
        assert conflicts["binding"]["differences"] == ["roleRef.name"]


def test_a_listed_release_of_another_inventory_keeps_its_object(write, fleet, reader):
    write("a", name="another", shared=[])
    fleet.run("run").expect(0)
    write("a", "b")
    result = fleet.json("run", "--skip-blocked").expect(1)
    assert by_tenant(result, "reason") == {"a": "AdoptionRequired", "b": "AdoptionRequired"}
    assert "meta.helm.sh/release-name" in reader.role["metadata"]["annotations"]


def test_a_lost_object_is_repaired(write, fleet, east, reader, unique):
    write("a", "b")
    fleet.run("run").expect(0)
    east.delete("ClusterRoleBinding", f"{unique}-reader")
    assert by_tenant(fleet.json("run").expect(0), "action") == {"a": "repair", "b": "repair"}
    assert reader.tenants == ["a", "b"]


def test_a_change_that_the_object_cannot_take_blocks_the_plan(lab, write, fleet):
    write("a", "b")
    fleet.run("run").expect(0)
    write("a", "b", values={"role": "view"})
    assert set(by_tenant(fleet.json("plan").expect(3), "reason").values()) == {"ImmutableField"}


def test_the_users_post_renderer_sees_shared_objects_and_the_users_locale(
    write, fleet, east, reader, unique, tmp_path, helm_major
):
    script = (
        "import os, sys\n"
        "print(sys.stdin.read().replace('pods', 'nodes').replace('none', os.environ['LANG']))"
    )
    write_file(tmp_path / "render.py", script)
    write("a", "b", helm={"postRenderer": [sys.executable, "render.py"]})

    fleet.run("run", env={"LANG": "C.UTF-8"}).expect(0)

    assert (reader.reads, reader.tenants) == (["nodes"], ["a", "b"])
    assert east.get("ConfigMap", unique, f"{unique}-a")["data"] == {"note": "C.UTF-8"}
