"""Users with different rights take turns with one target."""

import time

from tests.support.cases import config_map, endings
from tests.support.workloads import thing

RBAC = "rbac.authorization.k8s.io"


def deploy(cases, versions, **options):
    cases.write({case: [config_map("a", v=version)] for case, version in versions.items()})
    return cases.run("run", **options)


def version(cases, case):
    return cases.get(case, "ConfigMap", "a")["data"]["v"]


def test_an_administrator_and_a_tenant_share_one_history(cases, fleet, limited_user):
    tenant = {"KUBECONFIG": limited_user([cases.namespace("web")])}
    deploy(cases, {"web": "1"})
    deploy(cases, {"web": "2"}, env=tenant)
    assert endings(cases.run("rollback", "--yes")) == {"web": "deployed"}
    assert version(cases, "web") == "1"

    deploy(cases, {"web": "3"})
    assert endings(cases.run("rollback", "--yes", env=tenant)) == {"web": "deployed"}
    assert version(cases, "web") == "1"
    lines = [fleet.run("history", "--inventory", env=env).stdout for env in ({}, tenant)]
    assert lines[0] == lines[1]
    assert lines[0].count("upgrade from revision") == 2


def test_a_run_that_could_store_no_entry_is_not_passed_over(
    cases, fleet, east, west, limited_user, unique
):
    def secret(value):
        return [thing("v1", "Secret", "a", stringData={"v": value})]

    rules = [{"apiGroups": [""], "resources": ["secrets"], "verbs": ["*"]}]
    for cluster in (east, west):
        cluster.apply(thing(f"{RBAC}/v1", "ClusterRole", unique, rules=rules))
    narrow = {"KUBECONFIG": limited_user([cases.namespace("a"), cases.namespace("b")], role=unique)}
    cases.deploy({"a": secret("1"), "b": secret("1")})
    time.sleep(1)  # The server dates a revision to the second.
    cases.write({"a": secret("1"), "b": secret("2")})
    run = fleet.json("run", env=narrow).expect(0).json["run"]

    refused = fleet.run("rollback", "--yes").expect(2)
    assert f"the last run, {run}, cannot be undone" in refused.stderr
    assert cases.statuses("a") == ["deployed"]
