import json

import pytest
from typer.testing import CliRunner

from fleetdeploy.cli.app import app

INVENTORY = """\
chart: {name: repo/web, version: 1.2.3}
release: web-${{ namespace }}
secrets: {password: {command: [echo, hunter22]}}
valuesFiles: [{command: [echo, "pin: 123456"]}]
values: {url: "db://me:${{ secrets.password }}@db", "${{ secrets.password }}": 1, tag: 1.10}
clusters:
  - {name: east, labels: {env: prod}, namespaces: [blue, green]}
  - {name: west, namespaces: [blue]}
"""


@pytest.fixture
def validate(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def run(*arguments, inventory=INVENTORY):
        (tmp_path / "fleet.yaml").write_text(inventory)
        return CliRunner().invoke(app, ["validate", "fleet.yaml", *arguments])

    return run


def test_the_selected_targets_are_listed_and_warnings_go_to_standard_error(validate):
    result = validate("-l", "env=prod")
    assert result.exit_code == 0
    assert result.stdout.splitlines() == [
        "TARGET      RELEASE    VERSION  LABELS",
        "east/blue   web-blue   1.2.3    env=prod",
        "east/green  web-green  1.2.3    env=prod",
        "fleet.yaml is valid: 2 targets on 1 cluster.",
    ]
    assert result.stderr.startswith("warning: fleet.yaml:5: Helm reads 1.10 as 1.1")


def test_shown_values_are_merged_and_masked(validate):
    result = validate("--show-values", "west/blue")
    assert result.stdout == "pin: '***'\nurl: db://me:***@db\n'***': 1\ntag: 1.1\n"
    (target,) = json.loads(validate("--show-values", "west/*", "-o", "json").stdout)["targets"]
    assert (target["id"], target["values"]["url"]) == ("west/blue", "db://me:***@db")


@pytest.mark.parametrize("output", ["json", "jsonl"])
@pytest.mark.parametrize(
    ("arguments", "extra", "line"),
    [((), "relase: x\n", 9), (("-t", "nope"), "", None), (("--show-values", "*"), "", None)],
)
def test_bad_input_still_gives_one_document(validate, output, arguments, extra, line):
    result = validate("-o", output, *arguments, inventory=INVENTORY + extra)
    document = json.loads(result.stdout)
    assert (result.exit_code, document["formatVersion"], document["targets"]) == (2, 1, [])
    (error,) = document["errors"]
    assert error["line"] == line
    assert error["message"] in result.stderr
    assert error["hint"]


def test_two_contexts_for_one_server_are_found_in_the_kubeconfig(validate, tmp_path, monkeypatch):
    kubeconfig = {
        "clusters": [{"name": "one", "cluster": {"server": "https://127.0.0.1:1"}}],
        "contexts": [{"name": name, "context": {"cluster": "one"}} for name in ("east", "west")],
    }
    (tmp_path / "config").write_text(json.dumps(kubeconfig))
    monkeypatch.setenv("KUBECONFIG", str(tmp_path / "config"))
    result = validate()
    assert result.exit_code == 2
    assert "fleet.yaml:8: east and west are the same cluster" in result.stderr


def teleport(cluster):
    plugin = {"apiVersion": "client.authentication.k8s.io/v1", "command": "tsh"}
    return {"exec": {**plugin, "args": ["kube", "credentials", f"--kube-cluster={cluster}"]}}


@pytest.mark.parametrize("login", [teleport, lambda cluster: {"token": f"agent-{cluster}"}])
def test_a_gateway_may_lead_each_login_to_another_cluster(validate, tmp_path, monkeypatch, login):
    names = ("east", "west")
    kubeconfig = {
        "clusters": [{"name": "gateway", "cluster": {"server": "https://127.0.0.1:1"}}],
        "users": [{"name": name, "user": login(name)} for name in names],
        "contexts": [{"name": n, "context": {"cluster": "gateway", "user": n}} for n in names],
    }
    (tmp_path / "config").write_text(json.dumps(kubeconfig))
    monkeypatch.setenv("KUBECONFIG", str(tmp_path / "config"))
    assert validate().exit_code == 0
