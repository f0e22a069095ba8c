"""Which clusters are the same one, for users who may not read kube-system."""

import sys

import pytest

from tests.support.charts import write_file
from tests.support.proxy import FaultProxy
from tests.support.tenants import CONFIG

USERS = {"one": "user-1", "two": "user-2"}


class Gateway(FaultProxy):
    """One address that leads to a cluster by the login, as Teleport's does."""

    def __init__(self, lab, clusters):
        super().__init__(lab, "east")
        self._by_login = {f"Bearer {lab.token(user)}": name for user, name in clusters.items()}

    async def _forward(self, request, body, fault):
        self.cluster = self._by_login[request.headers["Authorization"]]
        return await super()._forward(request, body, fault)


@pytest.fixture
def plan_through(lab, fleet, write_chart, unique, tmp_path):
    def plan(second_cluster, login):
        with Gateway(lab, {"user-1": "east", "user-2": second_cluster}) as gateway:
            clusters = [
                {
                    "name": name,
                    "context": "east",
                    "kubeconfig": str(gateway.kubeconfig(tmp_path / name, login(name))),
                }
                for name in USERS
            ]
            chart = write_chart({"config.yaml": CONFIG})
            fleet.write({"chart": chart, "namespaces": [unique], "clusters": clusters})
            return fleet.json("plan")

    return plan


@pytest.fixture
def token(lab, limited_user, unique):
    for user in USERS.values():
        limited_user([unique], name=user)
    return lambda name: {"token": lab.token(USERS[name])}


def test_two_clusters_behind_one_address_are_told_apart(plan_through, token, unique):
    assert list(plan_through("west", token).expect(0).targets) == [f"one/{unique}", f"two/{unique}"]


def test_two_logins_to_one_cluster_are_still_one(plan_through, token):
    assert "same cluster" in plan_through("east", token).expect(2).json["errors"][0]["message"]


def test_teleports_login_names_the_cluster_where_no_namespace_can(plan_through, lab, tmp_path):
    version = "client.authentication.k8s.io/v1"

    def tsh(name):
        status = {"token": lab.token(USERS[name])}
        answer = {"apiVersion": version, "kind": "ExecCredential", "status": status}
        script = write_file(tmp_path / f"{name}.py", f"import json; print(json.dumps({answer}))")
        args = [str(script), f"--kube-cluster={name}"]
        plugin = {"apiVersion": version, "command": sys.executable, "interactiveMode": "Never"}
        return {"exec": {**plugin, "args": args}}

    targets = plan_through("west", tsh).expect(3).json["targets"]

    assert [target["reason"] for target in targets] == ["Forbidden", "Forbidden"]
