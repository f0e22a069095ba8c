"""Commands that need no cluster do not pay for the libraries that are slow to import."""

import os
import subprocess
import sys

import pytest
import yaml

INVENTORY = {
    "chart": "oci://localhost/app",
    "namespaces": ["blue"],
    "clusters": [{"name": "east", "inCluster": True}],
    "schedule": {"cron": "@daily"},
}


@pytest.mark.parametrize(
    "command",
    [
        "--help",
        "run --help",
        "completion bash",
        "schema",
        "history",
        "validate fleet.yaml -o json",
        "export fleet.yaml --image fleetdeploy",
        "schedule fleet.yaml --next 1",
    ],
)
def test_neither_the_kubernetes_client_nor_textual_is_imported(tmp_path, command):
    (tmp_path / "fleet.yaml").write_text(yaml.safe_dump(INVENTORY))
    result = subprocess.run(
        [sys.executable, "-X", "importtime", "-m", "fleetdeploy", *command.split()],
        cwd=tmp_path,
        env={**os.environ, "FLEETDEPLOY_STATE_DIR": str(tmp_path / "state")},
        capture_output=True,
        text=True,
    )
    assert result.returncode == 0, result.stdout + result.stderr[-500:]
    imported = {line.split("|")[-1].strip().split(".")[0] for line in result.stderr.splitlines()}
    assert imported & {"typer", "kubernetes_asyncio", "aiohttp", "textual"} == {"typer"}
    assert "rich.console" not in result.stderr
