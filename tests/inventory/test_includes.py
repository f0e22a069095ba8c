from pathlib import Path

import pytest

from fleetdeploy.export.bundle import MOUNT, bundle_of
from fleetdeploy.inventory.includes import read_health_rules
from fleetdeploy.inventory.requirements import read_requirements
from fleetdeploy.inventory.source import read
from fleetdeploy.schedule.daemon import read_timetable
from tests.support.statuses import needs_cel

TOP = "include: [sites/*.yaml]\nclusters: []"


def test_the_inventory_comes_first_and_then_each_file_once_by_name(files):
    for name in "bca":
        files.write(f"{name}.yaml", f"clusters: [{name}]")
    text = "include: [c.yaml, '*.yaml']\nnamespaces: [x]\nclusters: [own]"
    assert [each.name for each in files.load(text).clusters] == ["own", "c", "a", "b"]


def test_paths_and_commands_are_relative_to_the_included_file(files, tmp_path):
    for folder in ("eu", "us"):
        for name in ("file", "glob", "printed", "secret"):
            files.write(f"{folder}/{name}.yaml", f"{name}: {folder}")
        files.write(f"{folder}/tenants.csv", f"namespace\n{folder}")
        files.write(
            f"{folder}/site.yaml",
            f"""
            clusters:
              - name: {folder}
                kubeconfig: config
                namespacesFrom: {{file: tenants.csv}}
                secrets: {{s: {{file: secret.yaml}}}}
                valuesFiles: [file.yaml, g*.yaml, {{command: [cat, printed.yaml]}}]
                values: {{s: "${{{{ secrets.s }}}}"}}
            """,
        )
    text = "include: '*/site.yaml'\nclusters: []"
    assert files.values(text) == {
        f"{x}/{x}": {"file": x, "glob": x, "printed": x, "s": f"secret: {x}"} for x in ("eu", "us")
    }
    assert files.load(text).clusters[1].access.files == (tmp_path / "us/config",)


@pytest.mark.parametrize(
    ("content", "line", "cause"),
    [
        ("", 1, "is empty"),
        ("clusters:\n  - [", 3, "not valid YAML"),
        ("\nvalues: {a: 1}", 2, "unknown key `values`"),
        ("\ninclude: [more.yaml]", 2, "unknown key `include`"),
        ("\nformatVersion: 9", 2, "formatVersion"),
        ("clusters:\n  - name: a\n    namespaces: [No]", 3, "`No`"),
        ("clusters:\n  - name: a\n    namespaces: [x, x]", 3, "listed twice"),
        ("clusters:\n  - {name: a, namespaces: [x], valuesFiles: [no.yaml]}", 2, "sites/no.yaml"),
        ("clusters:\n  - {name: a, namespaces: [x], values: {a: '${{ vars.a }}'}}", 2, "vars.a"),
        ("clusters:\n  - {name: a, context: east, namespaces: [blue]}", 2, "the same cluster"),
        ("clusters:\n  - {name: east, namespaces: [x]}", 2, "also on line 2 of fleet.yaml"),
    ],
)
def test_a_mistake_names_its_own_file_and_line(files, content, line, cause):
    files.write("sites/a.yaml", content)
    problem = files.problem("include: [sites/*.yaml]")
    assert (problem.file, problem.line) == ("sites/a.yaml", line)
    assert cause in str(problem)


@pytest.mark.parametrize(
    ("entry", "cause"),
    [("no/*.yaml", "no file matches"), ("no.yaml", "cannot read"), ("${{ env.X }}", "expressions")],
)
def test_an_entry_that_gives_no_file_is_the_only_mistake(files, entry, cause):
    problem = files.problem(f"clusters: []\ninclude: ['{entry}']")
    assert (problem.file, problem.line) == ("fleet.yaml", 2)
    assert cause in problem.cause


def test_warnings_name_the_included_file(files):
    files.write("sites/a.yaml", "overrides:\n  - {selector: env=none, values: {a: 1.10}}")
    warnings = files.load("include: [sites/a.yaml]").warnings
    assert [text.partition(" ")[0] for text in warnings] == ["sites/a.yaml:2:"] * 2


@needs_cel
def test_schedules_and_health_rules_see_included_clusters(files):
    files.write(
        "sites/a.yaml",
        """
        clusters:
          - name: a
            windows: [{cron: 0 1 * * *, duration: 1h}]
            namespaces: [x]
            releases:
              db: {health: {rules: [{apiVersion: a.org/v1, kind: Store, current: "true"}]}}
        """,
    )
    files.load(f"{TOP}\nname: s\nreleases: {{db: {{chart: repo/db}}}}")
    assert len(read_timetable(files.path).windows["a"]) == 1
    assert [rule.group_kind for rule in read_health_rules(files.path)] == [("a.org", "Store")]


def test_an_exported_stack_reads_the_same_from_the_pods_files(files, tmp_path):
    for name in ("db", "app", "next"):
        files.write(
            f"charts/{name}/Chart.yaml", f"{{apiVersion: v2, name: {name}, version: 1.0.0}}"
        )
    for name in ("values/a", "values/b", "sites/x", "sites/made", "sites/hidden"):
        files.write(f"{name}.yml", f"{Path(name).name}: 1")
    files.write("sites/config", "{}")
    files.write("sites/list", "#!/bin/sh\necho '[x, y]'")
    Path("sites/list").chmod(0o755)
    files.write(
        "sites/a.yaml",
        """
        clusters:
          - name: a
            kubeconfig: {command: [cat, config]}
            namespacesFrom: {command: [./list]}
            releases:
              app:
                chart: ../charts/next
                valuesFiles:
                  - ../values/*.yml
                  - {path: "${{ namespace }}.yml", optional: true}
                  - {path: made.yml, through: [cat], secret: false}
                  - {path: hidden.yml, through: [cat]}
        """,
    )
    releases = "releases: {db: {chart: charts/db}, app: {chart: charts/app}}"
    here = files.load(f"{TOP}\nname: s\n{releases}")
    bundle = bundle_of(*read_requirements(files.path))
    assert bundle.requirements.secret_files.keys() == {"sites/config", "sites/hidden.yml"}
    assert not bundle.uses_default_kubeconfig
    for item in bundle.items:
        files.write(f"pod/{item['path']}", bundle.contents["data"][item["key"]].encode())
        Path("pod", item["path"]).chmod(item.get("mode", 0o444))
    for name, path in bundle.requirements.secret_files.items():
        files.write(f"pod/files/{name}", path.read_bytes())
    there = read(Path(bundle.inventory_path.replace(MOUNT, "pod"))).inventory()

    def summary(inventory):
        return [
            (t.id, Path(t.chart.location).name, [each.content for each in t.values])
            for t in inventory.targets
        ]

    assert summary(there) == summary(here)
    assert [len(target.values) for target in there.targets] == [0, 5, 0, 4]


def test_unused_vars_of_an_included_file_draw_no_warning(files):
    files.write("shared.yaml", "clusters: [{name: west, namespaces: [a], vars: {domain: x}}]")
    (warning,) = files.load("include: shared.yaml\nvars: {own: 1}").warnings
    assert "`vars.own`" in warning
