"""`init` without a cluster."""

import os
from pathlib import Path

import pytest
import yaml
from typer.testing import CliRunner

from fleetdeploy.cli.app import app
from tests.support.charts import write_file


def invoke(*args):
    return CliRunner().invoke(app, args, catch_exceptions=False)


@pytest.fixture(autouse=True)
def kubeconfig(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    contexts = {"prod": {"cluster": "a", "namespace": "shop"}, "test": {"cluster": "b"}}
    contexts["test-admin"] = {"cluster": "b"}
    config = {
        "clusters": [
            {"name": name, "cluster": {"server": f"https://127.0.0.1:{port}"}}
            for port, name in enumerate("ab", 1)
        ],
        "contexts": [{"name": name, "context": fields} for name, fields in contexts.items()],
    }
    return write_file(Path(os.environ["KUBECONFIG"]), config)


def test_each_cluster_is_listed_once_and_the_inventory_is_valid_once_a_chart_is_there():
    result = invoke("init")
    assert result.exit_code == 0
    assert "test-admin/default is left out" in result.stderr
    assert "placeholder" in result.stdout
    assert "# CHANGE THIS" in Path("inventory.yaml").read_text()
    assert invoke("validate", "inventory.yaml").exit_code == 2

    write_file(Path("chart/Chart.yaml"), {"name": "web"})
    listing = invoke("validate", "inventory.yaml").stdout
    assert [line.split()[0] for line in listing.splitlines()[1:-1]] == ["prod/shop", "test/default"]


def test_paths_are_rewritten_to_start_from_the_inventory(kubeconfig):
    write_file(Path("charts/web/Chart.yaml"), {"name": "web"})
    write_file(Path("deploy/config"), kubeconfig.read_bytes())
    flags = "--chart charts/web --kubeconfig deploy/config --context test -n a -n b"
    assert invoke("init", "deploy/fleet.yaml", *flags.split()).exit_code == 0
    assert yaml.safe_load(Path("deploy/fleet.yaml").read_text()) == {
        "name": "web",
        "chart": "../charts/web",
        "clusters": [{"name": "test", "kubeconfig": "./config", "namespaces": ["a", "b"]}],
    }
    assert invoke("validate", "deploy/fleet.yaml").exit_code == 0


def test_a_repository_is_written_with_the_name_of_the_chart():
    invoke("init", "--repo", "https://example.org/charts", "--chart", "web")
    chart = yaml.safe_load(Path("inventory.yaml").read_text())["chart"]
    assert chart == {"repo": "https://example.org/charts", "name": "web"}


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        ("mine.yaml", "mine.yaml exists"),
        ("no/folder.yaml", "cannot write no/folder.yaml"),
        ("--context prd", "Did you mean 'prod'?"),
        ("--kubeconfig absent", "there is no kubeconfig"),
        ("-n Blue", "not a valid namespace"),
        ("--from-release a,b", "not a valid release name"),
        ("--from-release web --from-release A*", "not a valid release name"),
        ("--environment prod", "Add --from-helmfile"),
        ("--from-helmfile absent.yaml", "there is no helmfile at absent.yaml"),
        ("--from-helmfile mine.yaml --from-release web", "does not go with"),
        ("--repo https://example.org", "Add --chart"),
        ("--chart https://me:hunter2@example.org/web.tgz", "holds credentials"),
        ("--chart web --repo https://me:a/hunter2@example.org", "holds credentials"),
    ],
)
def test_bad_input_is_explained_and_writes_nothing(tmp_path, words, cause):
    Path("mine.yaml").write_text("precious")
    result = invoke("init", *words.split())
    assert (result.exit_code, result.stdout) == (2, "")
    assert cause in result.stderr
    assert "hunter2" not in result.stderr
    assert {path.name: path.read_text() for path in tmp_path.iterdir()} == {"mine.yaml": "precious"}
