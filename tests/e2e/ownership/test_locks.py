"""Runs that meet, and runs that may lock little."""

from fleetdeploy.kube.locks import LockKey
from tests.support.cases import GATED, config_map, endings, hook
from tests.support.policies import deny_creating
from tests.support.workloads import thing, workload

RBAC = "rbac.authorization.k8s.io"


def test_of_two_inventories_that_race_for_a_cluster_role_one_gets_it(
    cases, fleet, east, unique, eventually
):
    # Helm has checked the owners, and has made nothing yet, while this hook runs.
    objects = [thing(f"{RBAC}/v1", "ClusterRole", unique), hook("pre-install", fate=GATED)]
    first = fleet.start("run", inventory=cases.write({"a": objects}, f"{unique}-a", "a.yaml"))
    eventually(lambda: cases.get("a", "Job", "hook"))
    second = fleet.start("run", inventory=cases.write({"b": objects}, f"{unique}-b", "b.yaml"))
    eventually(lambda: f"process {first.pid}" in second.output())
    cases.open_gate("a")

    first.finish().expect(0)
    assert "Conflict" in second.finish().expect(1).output
    notes = east.get("ClusterRole", unique)["metadata"]["annotations"]
    assert notes["meta.helm.sh/release-namespace"] == cases.namespace("a")
    assert cases.statuses("b") == []


def test_a_run_that_waited_for_a_target_decides_afresh(cases, fleet, east, unique, eventually):
    wanted = {"web": [config_map("a")]}
    ours, theirs = cases.write(wanted), cases.write(wanted, f"{unique}-other", "other.yaml")
    # A lock that is held until both have planned to install.
    subject = f"release {cases.namespace('web')}/{unique}"
    name = LockKey("", subject).name
    east.create_namespace(cases.namespace("web"))
    spec = {"holderIdentity": "the-test", "leaseDurationSeconds": 3600}
    east.apply(thing("coordination.k8s.io/v1", "Lease", name, spec=spec), cases.namespace("web"))
    runs = [fleet.start("run", inventory=each) for each in (ours, theirs)]
    eventually(lambda: all("locked by" in run.output() for run in runs))
    east.delete("Lease", name, cases.namespace("web"))

    winner, loser = sorted((run.finish() for run in runs), key=lambda result: result.code)
    winner.expect(0)
    assert "belongs to the inventory named" in loser.expect(1).output
    assert cases.statuses("web") == ["deployed"]


def test_a_run_that_loses_its_lock_stops_writing(cases, fleet, east, eventually):
    cases.write({"web": [workload(image="unready:1")]})
    process = fleet.start("run", "-o", "json")
    eventually(lambda: cases.statuses("web") == ["deployed"])
    (lease,) = east.list("Lease", cases.namespace("web"))
    name = lease["metadata"]["name"]
    east.patch("Lease", name, cases.namespace("web"), {"spec": {"holderIdentity": "another"}})

    assert endings(cases.targets(process.finish().expect(1))) == {"web": "unknown LockLost"}
    assert cases.statuses("web") == ["deployed"]
    assert cases.get("web", "Lease", name)["spec"]["holderIdentity"] == "another"


def test_rights_to_one_namespace_are_enough_to_run_and_to_undo(
    cases, fleet, east, limited_user, unique
):
    env = {"KUBECONFIG": limited_user([cases.namespace("web")], name=unique)}
    # Like many users, this one may also read everywhere.
    binding = {
        "roleRef": {"apiGroup": RBAC, "kind": "ClusterRole", "name": "view"},
        "subjects": [{"apiGroup": RBAC, "kind": "User", "name": unique}],
    }
    cases.write({"web": [workload()]})
    result = fleet.json("run", env=env).expect(0)
    (warning,) = result.json["warnings"]
    assert "no rights in the namespace fleetdeploy" in warning
    east.apply(thing(f"{RBAC}/v1", "ClusterRoleBinding", unique, **binding))
    assert endings(cases.run("rollback", "--yes", env=env)) == {"web": "removed"}


def test_without_leases_a_run_says_so_and_leaves_a_pending_revision_alone(
    cases, fleet, east, west, limited_user, unique
):
    rules = [{"apiGroups": [""], "resources": ["secrets", "configmaps"], "verbs": ["*"]}]
    east.apply(thing(f"{RBAC}/v1", "ClusterRole", unique, rules=rules))
    west.apply(thing(f"{RBAC}/v1", "ClusterRole", unique, rules=rules))
    env = {"KUBECONFIG": limited_user([cases.namespace("web")], role=unique)}
    cases.write({"web": [config_map("a")]})
    assert "another run could race with this one" in fleet.run("run", env=env).expect(0).output
    cases.leave("web", "pending-install")
    assert endings(cases.run("run", code=1, env=env)) == {"web": "failed ReleasePending"}
    assert cases.statuses("web") == ["pending-install"]


def test_a_policy_that_refuses_leases_in_a_namespace_does_not_stop_a_run(cases, east, unique):
    rule = {"apiGroups": ["coordination.k8s.io"], "resources": ["leases"]}
    lease = thing("coordination.k8s.io/v1", "Lease", "a")
    deny_creating(east, unique, rule, lease, cases.namespace("web"), only_there=True)
    assert endings(cases.deploy({"web": [config_map("a")]})) == {"web": "deployed"}
