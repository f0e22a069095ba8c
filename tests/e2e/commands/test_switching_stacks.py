"""`init` writes a stack for releases that the real helmfile has installed."""

import os
import subprocess

import pytest
import yaml

from fleetdeploy.lab import programs
from tests.support.charts import write_file
from tests.support.one_run import OneRun, once

SETTINGS = """\
apiVersion: v1
kind: Secret
metadata: {name: {{ .Release.Name }}}
stringData: {values: {{ .Values | toJson | quote }}}
"""
HELMFILE = """\
environments:
  prod: {values: [{tenants: [UNIQUE-a, UNIQUE-b]}]}
---
helmDefaults: {kubeContext: east, timeout: 600, atomic: true}
releases:
  - {name: UNIQUE-operator, namespace: UNIQUE-system, chart: ./charts/operator-1.0.0}
{{- range $index, $tenant := .Values.tenants }}
  - name: UNIQUE-db
    namespace: {{ $tenant }}
    chart: ./charts/db-1.0.0
    needs: [UNIQUE-system/UNIQUE-operator]
    values: [db.yaml, {password: "it's-hidden-{{ $index }}"}]
    set: [{name: "disks[0].size", value: {{ add 1 $index }}}, {name: 'a\\.b', values: [1, "x,y"]}]
  - name: UNIQUE-app
    namespace: {{ $tenant }}
    chart: ./charts/app-1.0.0
    needs: [UNIQUE-db]
    values: [app.yaml.gotmpl]
    setString: [{name: tag, value: 110}]
{{- end }}
"""
VALUES = {
    "db.yaml": "backups: yes\nsince: 2024-01-01\ndisks: [{class: fast}]\ngone: null\n",
    "app.yaml.gotmpl": "host: {{ .Release.Namespace }}.example.org\ntls: on\nday: 2024-01-01\n",
}


def drafted(fleet, env, *flags):
    """The inventory, what `init` said, and the variables that its output exports."""
    file = fleet.folder / f"{flags[0].lstrip('-')}.yaml"
    made = fleet.run("init", *flags, inventory=file, env=env).expect(0)
    script = f"{made.stdout}\nenv -0"
    listing = subprocess.check_output(["sh", "-ec", script], text=True)
    variables = dict(entry.split("=", 1) for entry in listing.split("\0") if entry)
    return file, made, {name: value for name, value in variables.items() if "hidden" in value}


@pytest.mark.extended
class TestReleasesOfHelmfile(OneRun):
    @once
    def installed(fleet, write_chart, unique):
        for name in ("operator", "db", "app"):
            write_chart({"settings.yaml": SETTINGS}, {"gone": "default"}, name=name)
        for name, text in VALUES.items():
            write_file(fleet.folder / name, text)
        write_file(fleet.folder / "helmfile.yaml.gotmpl", HELMFILE.replace("UNIQUE", unique))
        folders = [programs.helm().parent, programs.installed("helmfile", "helmfile")]
        env = {"PATH": os.pathsep.join([*map(str, folders), os.environ["PATH"]])}
        done = subprocess.run(
            ["helmfile", "sync", "--environment=prod", "--skip-deps"],
            cwd=fleet.folder,
            env={**os.environ, **env, "HELMFILE_UPGRADE_NOTICE_DISABLED": "true"},
            capture_output=True,
            text=True,
        )
        assert done.returncode == 0, done.stderr
        return env

    @once
    def from_helmfile(fleet, installed):
        flags = ["--from-helmfile", "helmfile.yaml.gotmpl", "--environment", "prod"]
        return drafted(fleet, installed, *flags)

    @once
    def run(fleet, from_helmfile):
        file, _, secrets = from_helmfile
        return fleet.json("run", inventory=file, env=secrets).expect(0)

    @once
    def from_releases(fleet, installed, unique, run):
        for name in ("operator", "db", "app"):
            (fleet.folder / "charts" / name).symlink_to(f"{name}-1.0.0")
        patterns = ["--from-release", f"{unique}-operator", "--from-release", f"{unique}-[ad]*"]
        return drafted(fleet, installed, *patterns, "--context", "east")

    def test_a_run_leaves_them_unchanged(self, run, east, unique):
        assert list(run.states.values()) == ["unchanged"] * 5
        for namespace, releases in (("system", 1), ("a", 2), ("b", 2)):
            assert len(east.list("Secret", f"{unique}-{namespace}", "owner=helm")) == releases

    def test_they_are_three_keys_in_order_with_no_secret(self, from_helmfile, unique):
        file, made, _ = from_helmfile
        assert "hidden" not in file.read_text() + made.output
        operator, db, app = yaml.safe_load(file.read_text())["releases"].values()
        assert operator["per"] == "cluster"
        assert (db["needs"], app["needs"]) == ([f"{unique}-operator"], [f"{unique}-db"])

    def test_their_names_give_a_stack_with_nothing_to_do(self, fleet, from_releases):
        file, _, secrets = from_releases
        plan = fleet.json("plan", "--exit-code", inventory=file, env=secrets).expect(0)
        assert [target["action"] for target in plan.json["targets"]] == ["none"] * 5
