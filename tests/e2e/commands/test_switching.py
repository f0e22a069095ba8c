"""`init --from-release`, after plain `helm install`s."""

import json
import os
import socket
import subprocess
from unittest.mock import ANY

import pytest
import yaml

from tests.support.charts import DEPLOYMENT, write_file

SETTINGS = """\
apiVersion: v1
kind: Secret
metadata: {name: settings}
stringData: {values: {{ .Values | toJson | quote }}}
"""
KEY = "-----BEGIN PRIVATE KEY-----\nMIIEvQIBADANBgkq\n-----END PRIVATE KEY-----\n"


@pytest.fixture
def install(write_chart, tmp_path, unique):
    chart = write_chart({"web.yaml": DEPLOYMENT, "settings.yaml": SETTINGS}, {"gone": "default"})

    def install(cluster, namespace, values, major=4):
        file = write_file(tmp_path / "given.yaml", json.dumps(values))
        flags = ["--create-namespace", "--disable-openapi-validation", "-f", file]
        cluster.helm("install", unique, chart, "-n", namespace, *flags, major=major)

    install.chart = chart
    return install


def exported(shell_text):
    """What the environment gains when a shell runs the output of `init`."""
    listing = subprocess.check_output(["sh", "-ec", f"{shell_text}\nenv -0"], text=True)
    variables = dict(entry.split("=", 1) for entry in listing.split("\0") if entry)
    return {name: value for name, value in variables.items() if name not in os.environ}


def test_releases_of_plain_helm_are_described_so_well_that_a_run_changes_nothing(
    fleet, install, east, west, unique, eventually
):
    usual = {
        "gone": None,
        "empty": {},
        "text": "${{ no.such }}",
        "tag": "1.10",
        "tls": {"pem": KEY},
    }
    places = [(east, f"{unique}-a", "eu"), (east, f"{unique}-b", "eu"), (west, f"{unique}-a", "us")]
    for number, (cluster, namespace, region) in enumerate(places):
        env = [{"name": "DB", "value": f"postgres://web:it's-$ecret-{number}@db"}]
        install(cluster, namespace, {**usual, "region": region, "env": env}, 3 + number % 2)

    made = fleet.run("init", "--from-release", unique, "--chart", install.chart).expect(0)
    text = (fleet.folder / "inventory.yaml").read_text()
    assert not any(part in text + made.output for part in ("$ecret", "MIIE"))
    written = yaml.safe_load(text)
    assert (written["values"]["tag"], written["chartVersion"]) == ("1.10", "1.0.0")
    assert [c.get("values") for c in written["clusters"]] == [{"region": "eu"}, ANY]

    fleet.write(text)
    secrets = exported(made.stdout)
    assert KEY in secrets.values()
    for cluster, namespace, _ in places:
        eventually(
            lambda c=cluster, n=namespace: c.get("Deployment", unique, n)["status"]["readyReplicas"]
        )
    plan = fleet.json("plan", "--exit-code", env=secrets).expect(0)
    assert [target["action"] for target in plan.json["targets"]] == ["none"] * 3
    assert set(fleet.json("run", env=secrets).expect(0).states.values()) == {"unchanged"}
    for cluster, namespace, _ in places:
        assert len(cluster.list("Secret", namespace, "owner=helm")) == 1


def test_a_tenant_names_namespaces_and_a_dead_or_repeated_context_is_reported(
    fleet, install, east, unique, limited_user, monkeypatch
):
    kubeconfig = limited_user([unique])
    monkeypatch.setenv("HELM_DRIVER", "configmap")
    install(east, unique, {"password": 12345678})
    monkeypatch.delenv("HELM_DRIVER")
    flags = ["init", "--from-release", unique, "--kubeconfig", kubeconfig]

    refused = fleet.run(*flags).expect(1)
    assert "--namespace" in refused.stderr
    assert not (fleet.folder / "inventory.yaml").exists()

    config = yaml.safe_load(kubeconfig.read_text())
    reaches_east = next(each["context"] for each in config["contexts"] if each["name"] == "east")
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        server = f"https://127.0.0.1:{closed.getsockname()[1]}"
        config["clusters"].append({"name": "dead", "cluster": {"server": server}})
        config["contexts"].append({"name": "dead", "context": {"cluster": "dead"}})
        config["contexts"].append({"name": "east-again", "context": reaches_east})
        write_file(kubeconfig, config)
        made = fleet.run(*flags, "-n", unique).expect(1)

    assert "dead is left out" in made.stderr
    assert "east-again shows the same releases as east" in made.stderr
    assert "is a number" in made.stderr
    assert exported(made.stdout)[f"{unique.upper()}_PASSWORD"] == "12345678"
    text = (fleet.folder / "inventory.yaml").read_text()
    assert "# dead is left out" in text
    assert "12345678" not in text
    written = yaml.safe_load(text)
    assert written["helm"] == {"driver": "configmap"}
    assert [(c["name"], c["namespaces"]) for c in written["clusters"]] == [("east", [unique])]
