"""Objects that bear a release's name, of which Helm has no record."""

import pytest

from tests.support.cases import BROKEN, GATED, config_map, ending
from tests.support.objects import RBAC
from tests.support.one_run import OneRunPerHelm, once
from tests.support.proxy import HANG, FaultProxy
from tests.support.tenants import uid
from tests.support.workloads import thing, workload

NEW = config_map("new")


class TestInstallOverAServingRelease(OneRunPerHelm):
    @once
    def serving(cases, east, monkeypatch):
        cases.helm("lost", "install", workload())
        for record in cases.revisions("lost"):
            east.delete("Secret", record["metadata"]["name"], cases.namespace("lost"))
        monkeypatch.setenv("HELM_DRIVER", "configmap")
        cases.helm("driver", "install", workload())
        return {case: uid(cases.get(case, "Deployment", "web")) for case in ("lost", "driver")}

    @once
    def refused(serving, cases, fleet):
        cases.write(dict.fromkeys(serving, (BROKEN, NEW)))
        return fleet.json("run").expect(3)

    @once
    def adopted(refused, cases):
        return cases.run("run", "--adopt", code=1)

    @pytest.mark.parametrize("case", ["lost", "driver"])
    def test_it_is_blocked(self, refused, cases, case):
        target = cases.targets(refused)[case]
        assert ending(target) == "blocked AdoptionRequired"
        assert "Deployment/web" in target["message"]

    def test_another_driver_gets_a_warning_with_the_line_to_add(self, refused):
        assert "helm: {driver: configmap}" in refused.output

    @pytest.mark.parametrize("case", ["lost", "driver"])
    def test_a_cleanup_deletes_only_what_the_install_made(self, adopted, serving, cases, case):
        assert adopted[case]["state"] == "rolled-back"
        assert uid(cases.get(case, "Deployment", "web")) == serving[case]
        assert cases.get(case, "ConfigMap", "new") is None


def test_the_rerun_of_an_interrupted_install_still_knows_what_was_there(
    fleet, cases, east, eventually
):
    cases.helm("a", "install", config_map("old"))
    east.delete("Secret", cases.revisions("a")[0]["metadata"]["name"], cases.namespace("a"))
    old = uid(cases.get("a", "ConfigMap", "old"))
    cases.write({"a": [config_map("old"), workload(fate=GATED)]})
    process = fleet.start("run", "--adopt")
    eventually(lambda: cases.statuses("a") == ["deployed"], timeout=120)
    process.terminate()
    process.finish()
    cases.leave("a", "failed")

    rerun = cases.deploy({"a": [config_map("old"), BROKEN]}, code=1)

    assert rerun["a"]["state"] == "rolled-back"
    assert uid(cases.get("a", "ConfigMap", "old")) == old


@pytest.mark.parametrize(("helm_major", "then"), [(3, "uninstall"), (4, "uninstall"), (4, "run")])
def test_a_shared_binding_that_a_cut_off_uninstall_left_goes_with_the_next_command(
    lab, fleet, cases, east, unique, helm_major, tmp_path, eventually, then
):
    role = {"apiGroup": RBAC, "kind": "ClusterRole", "name": "view"}
    binding = thing(f"{RBAC}/v1", "ClusterRoleBinding", unique, roleRef=role)
    path = cases.write({"a": [binding]})
    path.write_text(f"{path.read_text()}shared: [{{kind: ClusterRoleBinding, name: {unique}}}]\n")
    cases.run("run")
    with FaultProxy(lab, "east") as proxy:
        proxy.inject(HANG, "DELETE", "/clusterrolebindings", times=None)
        env = {"KUBECONFIG": proxy.kubeconfig(tmp_path / "config")}
        process = fleet.start("uninstall", "--yes", env=env)
        eventually(lambda: proxy.count("DELETE", "/clusterrolebindings"), timeout=120)
        process.terminate()
        process.finish()
    assert east.get("ClusterRoleBinding", unique)

    cases.write({"a": [NEW]})
    cases.run(then, "--yes")

    assert east.get("ClusterRoleBinding", unique) is None
    assert cases.statuses("a")[-1:] == (["deployed"] if then == "run" else [])
