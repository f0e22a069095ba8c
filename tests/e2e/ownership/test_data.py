"""What must outlast an upgrade or an uninstall."""

from types import SimpleNamespace

import pytest

from tests.support.cases import BROKEN, config_map, ending
from tests.support.one_run import OneRun, OneRunPerHelm, once
from tests.support.operators import owned_by, widget_crd
from tests.support.proxy import FaultProxy, Reply
from tests.support.tenants import uid
from tests.support.workloads import claim, job, thing, workload

CLAIM = "PersistentVolumeClaim"
KEEP = {"helm.sh/resource-policy": "keep"}
_PASSING = "before-hook-creation,hook-succeeded"
PLAIN = config_map("plain")
NO_SETTLE = {"health": {"settle": 0}}


def noted(body, notes):
    return {**body, "metadata": {**body["metadata"], "annotations": notes}}


def listing(*items, **top):
    return {"apiVersion": "v1", "kind": "List", "items": list(items), **top}


def seeding(**variables):
    env = [{"name": name, "value": value} for name, value in variables.items()]
    return job("seed", fate={"log": "seeded"}, container={"env": env})


def stays(found):
    return found is not None and "deletionTimestamp" not in found["metadata"]


class TestOwnedData(OneRun):
    @once
    def widget(east, unique):
        east.apply(widget_crd(f"{unique}.test"))
        east.list(f"Widget.{unique}.test")
        return thing(f"{unique}.test/v1", "Widget", "db")

    @once
    def refused(widget, cases, east, unique):
        hook = noted(config_map("hook"), {"helm.sh/hook": "pre-install,pre-upgrade"})
        role = thing("rbac.authorization.k8s.io/v1", "ClusterRole", unique)
        cases.deploy(
            {
                "renamed": [widget, NO_SETTLE],
                "deep": [widget, NO_SETTLE],
                "job": [job("seed")],
                "hook": [hook],
                "namespace": [role],
            }
        )
        kind = f"Widget.{unique}.test"
        between = owned_by(cases.get("deep", kind, "db"), config_map("between"))
        owners = {
            "renamed": cases.get("renamed", kind, "db"),
            "deep": east.apply(between, cases.namespace("deep")),
            "job": cases.get("job", "Job", "seed"),
            "hook": cases.get("hook", "ConfigMap", "hook"),
        }
        for case, owner in owners.items():
            east.apply(owned_by(owner, claim()), cases.namespace(case))
        east.apply(owned_by(east.get("ClusterRole", unique), thing("v1", "Namespace", unique)))
        changed = {
            "renamed": [{**widget, "metadata": {"name": "other"}}, NO_SETTLE],
            "deep": [PLAIN],
            "job": [job("seed", image="app:2")],
            "hook": [hook, PLAIN],
            "namespace": [PLAIN],
        }
        return cases.deploy(changed, code=3)

    @pytest.mark.parametrize("case", ["renamed", "deep", "job", "hook"])
    def test_deleting_the_owner_of_a_claim_is_data_loss(self, refused, case):
        assert refused[case]["reason"] == "DataLoss"
        assert f"with it {CLAIM}/data" in refused[case]["message"]

    def test_so_is_deleting_the_owner_of_a_namespace(self, refused, unique):
        assert f"with it Namespace/{unique}" in refused["namespace"]["message"]

    @once
    def uninstall(refused, cases):
        return cases.run("uninstall", "--yes", "-t", "*-deep", code=3)

    def test_an_uninstall_is_refused_too(self, uninstall):
        assert uninstall["deep"]["reason"] == "DataLoss"

    @once
    def allowed(uninstall, cases):
        return cases.run("run", "--allow-data-loss", "-t", "*-deep")

    def test_the_flag_allows_it(self, allowed, cases, eventually):
        assert ending(allowed["deep"]) == "deployed"
        eventually(lambda: cases.get("deep", CLAIM, "data") is None)


def test_a_claim_that_gets_its_owner_after_the_plan_stays(fleet, cases, east, eventually):
    owner = config_map("owner")
    cases.deploy({"first": [PLAIN], "late": [owner]})
    gated = workload(fate={"needs-job": "gate"})
    cases.write({"first": [gated], "late": [PLAIN]}, parallel=1)
    process = fleet.start("run", "-o", "json")
    eventually(lambda: cases.get("first", "Deployment", "web"), timeout=120)
    east.apply(owned_by(cases.get("late", "ConfigMap", "owner"), claim()), cases.namespace("late"))
    cases.open_gate("first")

    assert ending(cases.targets(process.finish().expect(1))["late"]) == "failed DataLoss"
    assert stays(cases.get("late", "ConfigMap", "owner"))


def test_a_claim_that_we_may_not_read_counts_as_present(lab, fleet, cases, tmp_path):
    cases.deploy({"a": [claim()]})
    with FaultProxy(lab, "east") as proxy:
        proxy.inject(Reply(403), "GET", "/persistentvolumeclaims", times=None)
        env = {"KUBECONFIG": proxy.kubeconfig(tmp_path / "config")}
        assert cases.run("uninstall", "--yes", code=3, env=env)["a"]["reason"] == "DataLoss"


def test_an_upgrade_that_deletes_nothing_lists_no_claims(lab, cases, tmp_path):
    cases.deploy({"a": [PLAIN]})
    cases.write({"a": [PLAIN, config_map("more")]})
    with FaultProxy(lab, "east") as proxy:
        cases.run("run", env={"KUBECONFIG": proxy.kubeconfig(tmp_path / "config")})
    assert proxy.count("PUT", "/secrets") and not proxy.count(path="/persistentvolume")


class TestLists(OneRunPerHelm):
    @once
    def removed(cases, unique):
        namespace = thing("v1", "Namespace", unique, KEEP)
        items = listing(noted(claim(), KEEP), namespace, PLAIN)
        whole = listing(claim(), metadata={"annotations": KEEP})
        cases.deploy({"items": [items], "whole": [whole]})
        return cases.run("uninstall", "--yes")

    @pytest.mark.parametrize("case", ["items", "whole"])
    def test_a_kept_claim_stays(self, removed, cases, case):
        assert ending(removed[case]) == "removed"
        assert stays(cases.get(case, CLAIM, "data"))

    def test_a_kept_namespace_stays(self, removed, east, unique):
        assert stays(east.get("Namespace", unique))

    def test_the_other_items_go(self, removed, cases):
        assert cases.get("items", "ConfigMap", "plain") is None

    @once
    def again(removed, cases):
        return cases.run("run", "-t", "*-items")

    def test_a_plain_reinstall_takes_over_what_was_kept(self, again):
        assert ending(again["items"]) == "deployed"


class TestUpgrade(OneRunPerHelm):
    @once
    def upgraded(cases, east, unique):
        account = thing("v1", "ServiceAccount", "runner")
        hook = {"helm.sh/hook": "pre-install,pre-upgrade"}
        passing = noted(account, {**hook, "helm.sh/hook-delete-policy": _PASSING})
        seed = seeding(A="b")
        cases.deploy({"hook": [account], "failed": [account], "job": [seed]})
        # As admission would have stored it. The lab calls no webhook.
        made = cases.get("job", "Job", "seed")
        east.delete("Job", "seed", cases.namespace("job"))
        mutated = seeding(A="b", INJECTED="1")
        mutated["metadata"] = {k: made["metadata"][k] for k in ("name", "labels", "annotations")}
        before = east.apply(mutated, cases.namespace("job"))
        changed = {
            "hook": [noted(account, hook)],
            "failed": [passing, BROKEN],
            "job": [seed, PLAIN],
        }
        return SimpleNamespace(targets=cases.deploy(changed, code=1), job=uid(before))

    def test_an_object_that_becomes_a_hook_exists_afterwards(self, upgraded, cases):
        assert ending(upgraded.targets["hook"]) == "deployed"
        assert cases.get("hook", "ServiceAccount", "runner")

    def test_a_rollback_makes_it_an_object_again(self, upgraded, cases):
        assert upgraded.targets["failed"]["state"] == "rolled-back"
        assert cases.get("failed", "ServiceAccount", "runner")

    def test_a_job_that_admission_added_to_is_left_alone(self, upgraded, cases):
        assert ending(upgraded.targets["job"]) == "deployed"
        assert uid(cases.get("job", "Job", "seed")) == upgraded.job


def test_removing_an_operator_warns_of_its_custom_resources(fleet, write_chart, east, unique):
    crd = widget_crd(f"{unique}.test")
    chart = write_chart({"operator.yaml": workload(name="operator")}, files={"crds/w.yaml": crd})
    fleet.write({"chart": chart, "clusters": [{"name": "east", "namespaces": [unique]}]})
    fleet.run("run").expect(0)
    east.apply(thing(f"{unique}.test/v1", "Widget", "db"), unique)

    (target,) = fleet.json("uninstall", "--yes").expect(0).json["targets"]

    (warning,) = target["warnings"]
    assert warning.startswith("Deployment/operator may be the operator")
    assert warning.endswith(f"Widget/db in {unique}")
