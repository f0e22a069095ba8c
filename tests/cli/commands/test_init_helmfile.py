"""`init --from-helmfile` with the real helmfile, and no cluster."""

import os
from pathlib import Path

import pytest
import yaml
from typer.testing import CliRunner

from fleetdeploy.cli.app import app
from fleetdeploy.lab import programs
from tests.support.charts import write_file

HELMFILE = """\
environments:
  prod: {values: [environment.yaml], kubeContext: eu}
---
releases:
  - name: db
    namespace: acme
    chart: ./chart
    missingFileHandler: Warn
    values: [absent.yaml, plain.yaml, fetching.yaml.gotmpl, {inline: "ref+file://vault/d"}]
    secrets: [encrypted.yaml]
    hooks: [{events: [presync], command: "true"}]
  - {name: old, namespace: acme, chart: ./chart, installed: false}
  - {name: app, namespace: acme, chart: ./chart, values: [template.yaml.gotmpl]}
"""
SWITCHED_OFF = "releases: [{name: a, chart: a/b, namespace: a, kubeContext: a, installed: false}]"
FILES = {
    "helmfile.yaml.gotmpl": HELMFILE,
    "chart/Chart.yaml": "{apiVersion: v2, name: chart, version: 1.0.0}",
    "environment.yaml": "{region: europe, licence: 'ref+file://vault/a'}",
    "plain.yaml": "{size: 3, inFile: 'ref+file://vault/b'}",
    "fetching.yaml.gotmpl": 'fetched: {{ "ref+file://vault/c" | fetchSecretValue }}',
    "template.yaml.gotmpl": "a: in-{{ .Values.region }}\nb: x{{ .Values.licence }}\n",
    "encrypted.yaml": "{pin: 'ENC[data]', sops: {version: 3}}",
    **{f"vault/{name}": f"hidden-{name}" for name in "abcd"},
}


def invoke(words):
    return CliRunner().invoke(app, words.split(), catch_exceptions=False)


@pytest.fixture(autouse=True)
def helmfile(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    folder = programs.installed("helmfile", "helmfile")
    monkeypatch.setenv("PATH", f"{folder}{os.pathsep}{os.environ['PATH']}")


def test_secrets_become_references_and_all_that_is_left_out_is_listed():
    for name, text in FILES.items():
        write_file(Path("old", name), text)
    made = invoke("init shop.yaml --from-helmfile old/helmfile.yaml.gotmpl --environment prod")
    assert made.exit_code == 1, made.output
    text = Path("shop.yaml").read_text()
    assert "hidden" not in text + made.output
    for note in ("eu/acme/db: `hooks` is not carried over", "eu/acme/old: left out"):
        assert note in text
        assert note in made.stderr

    written = yaml.safe_load(text)
    db, application = written["releases"].values()
    assert written["name"] == "shop-prod"
    assert db["secrets"] == {
        "inFile": {"command": ["vals", "get", "ref+file://old/vault/b"]},
        "fetched": {"env": "DB_FETCHED"},
        "inline": {"command": ["vals", "get", "ref+file://old/vault/d"]},
    }
    assert db["valuesFiles"] == [{"command": ["sops", "--decrypt", "./old/encrypted.yaml"]}]
    assert application["values"] == {"a": "in-europe", "b": "${{ secrets.b }}"}
    assert invoke("validate shop.yaml --no-secrets").exit_code == 0


@pytest.mark.parametrize(
    ("text", "path", "cause"),
    [
        ("releases: []", "nowhere", "cannot start helmfile"),
        ("releases: [hunter2", None, "build` ended with status 1"),
        (SWITCHED_OFF, None, "no release to carry over"),
    ],
)
def test_a_helmfile_that_gives_nothing_is_explained(monkeypatch, text, path, cause):
    Path("helmfile.yaml").write_text(text)
    monkeypatch.setenv("PATH", path or os.environ["PATH"])
    result = invoke("init --from-helmfile helmfile.yaml")
    assert (result.exit_code, result.stdout) == (2, "")
    assert cause in result.stderr
    assert "hunter2" not in result.stderr
    assert not Path("inventory.yaml").exists()
