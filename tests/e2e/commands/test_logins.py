"""Credential plugins that ask on the terminal, and a cluster behind a SOCKS proxy."""

import sys

import pytest
import yaml

from tests.support.charts import DEPLOYMENT, write_file
from tests.support.socks import SocksProxy
from tests.tui.pseudo_terminal import PseudoTerminal

ASKING = """
    import json, os, sys
    asked = json.loads(os.environ["KUBERNETES_EXEC_INFO"])
    assert asked["spec"]["interactive"]
    print(f"Code for {sys.argv[1]}:", file=sys.stderr)
    if input() != f"code-{sys.argv[1]}":
        sys.exit(1)
    print(json.dumps({"apiVersion": asked["apiVersion"], "status": {"token": os.environ["T"]}}))
"""


@pytest.fixture
def accounts(fleet, lab, write_chart, unique, tmp_path, monkeypatch):
    """Writes an inventory whose clusters, east and west, log in to these accounts."""
    monkeypatch.setenv("FLEETDEPLOY_HELM", str(lab.helm(4)))
    script = write_file(tmp_path / "plugin.py", ASKING)

    def write(**account_of):
        clusters = []
        for cluster, account in account_of.items():
            plugin = {
                "apiVersion": "client.authentication.k8s.io/v1",
                "command": sys.executable,
                "args": ["-S", str(script), account],
                "env": [{"name": "T", "value": lab.token()}],
                "interactiveMode": "Always",
            }
            config = yaml.safe_dump(lab.kubeconfig_for({"exec": plugin}))
            clusters.append({"name": cluster, "kubeconfig": write_file(tmp_path / cluster, config)})
        chart = write_chart({"app.yaml": DEPLOYMENT})
        return fleet.write({"chart": chart, "namespaces": [unique], "clusters": clusters})

    return write


def test_plugins_ask_in_turn_before_the_screen_opens(accounts):
    with PseudoTerminal("fleetdeploy", "run", accounts(east="a", west="b"), "--yes") as terminal:
        terminal.expect("Code for a:")
        assert b"Code for b:" not in terminal.output
        terminal.type(b"code-a\n")
        terminal.answer("Code for b:", b"code-b\n")
        assert terminal.wait() == 0, terminal.scrollback
        assert terminal.output.index(b"code-b") < terminal.output.index(b"[?1049h")
        assert terminal.restored


@pytest.mark.parametrize(("typed", "code"), [(b"code-a\n", 0), (b"wrong\n", 3)])
def test_clusters_that_share_a_login_ask_once(accounts, typed, code):
    with PseudoTerminal("fleetdeploy", "plan", accounts(east="a", west="a")) as terminal:
        terminal.answer("Code for a:", typed)
        assert terminal.wait() == code
        assert terminal.output.count(b"Code for a:") == 1


def test_a_plugin_that_insists_on_a_terminal_is_refused_without_one(accounts, fleet):
    accounts(east="a")

    assert "needs a terminal" in fleet.run("plan").expect(2).stderr


def test_a_cluster_is_deployed_to_through_a_socks_proxy(fleet, lab, east, write_chart, unique):
    config = lab.kubeconfig_for({"token": lab.token()})
    with SocksProxy(password="pr0xy-pass") as socks:
        config["clusters"][lab.clusters.index("east")]["cluster"]["proxy-url"] = socks.url
        cluster = {"name": "east", "kubeconfig": write_file(fleet.folder / "config", config)}
        chart = write_chart({"map.yaml": "{apiVersion: v1, kind: ConfigMap, metadata: {name: x}}"})
        fleet.write({"chart": chart, "namespaces": [unique], "clusters": [cluster]})

        fleet.run("run").expect(0)

    assert socks.tunnels and east.get("ConfigMap", "x", unique)


def test_a_kubeconfig_and_tenants_from_commands_serve_doctor_and_run(
    fleet, lab, write_chart, unique, tmp_path
):
    write_file(tmp_path / "config", yaml.safe_dump(lab.kubeconfig_for({"token": lab.token()})))
    cluster = {
        "name": "east",
        "kubeconfig": {"command": ["cat", str(tmp_path / "config")]},
        "namespacesFrom": {"command": ["echo", f"[{unique}]"]},
    }
    fleet.write({"clusters": [cluster]}, name="east.yaml")
    fleet.write({"chart": write_chart({"app.yaml": DEPLOYMENT}), "include": ["east.yaml"]})
    elsewhere = {"KUBECONFIG": tmp_path / "none"}

    fleet.json("doctor", env=elsewhere).expect(0)
    result = fleet.json("run", "--log-level", "debug", env=elsewhere).expect(0)

    assert result.states == {f"east/{unique}": "deployed"}
    assert lab.token() not in result.output
