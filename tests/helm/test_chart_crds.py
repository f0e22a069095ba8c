"""Real Helm says which subcharts are on, and we must agree without running it."""

import subprocess

import pytest
import yaml

from fleetdeploy.helm.chart_crds import enabled_crds
from fleetdeploy.lab import programs
from fleetdeploy.model.fleet import Chart
from tests.support.charts import write_file
from tests.support.crds import crd


def chart_files(name, dependencies=(), values=None, version="1.0.0", **subcharts):
    listed = [{"version": "1.0.0", **entry} for entry in dependencies]
    about = {"apiVersion": "v2", "name": name, "version": version, "dependencies": listed}
    files = {
        "Chart.yaml": about,
        "values.yaml": values or {},
        "crds/a.yaml": crd(f"{name}.v{version[0]}.example"),
    }
    files = {path: yaml.dump(body).encode() for path, body in files.items()}
    for folder, below in subcharts.items():
        files |= {f"charts/{folder}/{path}": content for path, content in below.items()}
    return files


FILES = chart_files(
    "top",
    [
        {"name": "db", "alias": "store", "condition": "store.enabled,global.db"},
        {"name": "ui", "tags": ["front"]},
        {"name": "queue", "alias": "old", "condition": "old.enabled"},
        {"name": "queue", "alias": "new", "condition": "new.enabled", "version": "2.x"},
    ],
    db=chart_files(
        "db",
        [{"name": "backup", "condition": "backup.enabled"}],
        backup=chart_files("backup", values={"enabled": False}),
    ),
    ui=chart_files(
        "ui",
        [{"name": "theme", "tags": ["extras"], "condition": "global.theme"}],
        {"tags": {"extras": False}},
        theme=chart_files("theme"),
    ),
    queue1=chart_files("queue"),
    queue2=chart_files("queue", version="2.0.0"),
    unlisted=chart_files("unlisted"),
)


@pytest.mark.parametrize(
    "values",
    [
        {},
        {"store": {"enabled": False, "backup": {"enabled": True}}},
        {"store": {"backup": {"enabled": True}}},
        {"global": {"db": False}, "tags": {"front": False}},
        {"store": {"enabled": "no"}, "tags": {"front": True}},
        {"old": {"enabled": False}, "tags": {"extras": True}},
        {"global": {"theme": True}, "ui": {"global": {"theme": False}}},
    ],
)
def test_the_crds_are_those_that_helm_installs(tmp_path, values):
    for path, content in FILES.items():
        write_file(tmp_path / "top" / path, content)
    file = write_file(tmp_path / "values.yaml", values)
    command = [programs.helm(4), "template", "--include-crds", "-f", file, tmp_path / "top"]
    printed = subprocess.run(command, capture_output=True, check=True).stdout
    found = enabled_crds(Chart("top", "1.0.0", tmp_path, "digest", FILES), values)

    def groups(bodies):
        return sorted(body["spec"]["group"] for body in bodies if body)

    assert groups(body for _, body in found) == groups(yaml.safe_load_all(printed))
