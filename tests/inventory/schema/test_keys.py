from datetime import date
from pathlib import Path

import pytest

from fleetdeploy.model.fleet import (
    ChartSource,
    DirectAccess,
    HealthPolicy,
    HelmOptions,
    InClusterAccess,
    KubeconfigAccess,
    ObjectPattern,
    Target,
    Webhook,
)
from fleetdeploy.model.rollout import Amount, Freeze, Rollout, Schedule, Wave, Window


def test_the_smallest_inventory_gets_every_default(files):
    inventory = files.load("")
    labels = {"cluster": "east", "namespace": "blue"}
    assert inventory.targets == (Target("east", "blue", chart=inventory.chart, labels=labels),)
    assert inventory.clusters[0].access == KubeconfigAccess("east")
    assert (inventory.name, inventory.state_namespace) == (None, "fleetdeploy")
    assert (inventory.rollout, inventory.helm) == (Rollout(), HelmOptions())
    assert inventory.warnings == ()


def test_every_setting_reaches_the_model(files, tmp_path):
    inventory = files.load("""
        formatVersion: 1
        name: shop
        stateNamespace: ops
        rollout:
          parallel: 3
          perCluster: 2
          timeout: 1h30m
          grace: 45
          onFailure: keep
          onBlocked: skip
          maxFailures: 2.5%
          hooks: after-ready
          shardTimeout: 90s
          waves:
            - {name: one, selector: namespace=blue, soak: 2m}
            - {name: two, size: 4, approve: true}
        health: {wait: false, ignore: [{kind: Job}], settle: 0}
        shared: [{kind: ClusterRole, name: "a*"}]
        schedule:
          cron: 5 4 * * *
          timezone: Asia/Tokyo
          freezes: [{from: 2030-01-01, to: 2030-01-02, reason: audit}]
        notify: [{url: "https://127.0.0.1/hook", when: [succeeded, deferred]}]
        helm:
          binary: bin/helm
          driver: configmap
          historyMax: 0
          createNamespace: false
          skipCrds: true
          noHooks: true
          forceConflicts: true
          postRenderer: [sed, s/a/b/]
        clusters:
          - name: east
            windows: [{cron: 0 1 * * *, duration: 2h}]
            namespaces: [blue]
    """)
    waves = (Wave("one", "namespace=blue", soak=120), Wave("two", size=Amount(4), approve=True))
    assert inventory.rollout == Rollout(3, 2, 45, "skip", Amount(2.5, True), waves, 90)
    assert inventory.targets[0].hooks == "after-ready"
    assert (inventory.name, inventory.state_namespace) == ("shop", "ops")
    assert inventory.targets[0].shared == (ObjectPattern("ClusterRole", "a*"),)
    freeze = Freeze(date(2030, 1, 1), date(2030, 1, 2), "audit")
    assert inventory.schedule == Schedule("5 4 * * *", "Asia/Tokyo", (freeze,))
    assert inventory.notify == (Webhook("https://127.0.0.1/hook", {"succeeded", "deferred"}),)
    assert inventory.helm == HelmOptions(
        str(tmp_path / "bin/helm"), "configmap", 0, False, "skip", True, True, ("sed", "s/a/b/")
    )
    assert inventory.clusters[0].windows == (Window("0 1 * * *", 7200),)
    (target,) = inventory.targets
    assert (target.timeout, target.on_failure) == (5400, "keep")
    assert target.health == HealthPolicy(False, (ObjectPattern("Job"),), settle=0)


def test_text_in_own_fields_stays_as_typed(files):
    (target,) = files.load("""
        chartVersion: 1.10
        clusters: [{name: no, labels: {on: 1e3}, namespaces: [007]}]
    """).targets
    assert (target.id, target.chart_version, target.labels["on"]) == ("no/007", "1.10", "1e3")


@pytest.mark.parametrize(
    ("chart", "expected"),
    [
        ("repo/web", ChartSource("alias", "repo/web")),
        ("{name: repo/web, version: ^1.2}", ChartSource("alias", "repo/web", version="^1.2")),
        ("https://h/web-1.tgz", ChartSource("url", "https://h/web-1.tgz")),
        ("oci://h:5000/a/web", ChartSource("oci", "oci://h:5000/a/web")),
        ("oci://h:5000/web:1.0.0_b1", ChartSource("oci", "oci://h:5000/web", version="1.0.0+b1")),
        ("oci://h/web@sha256:ab", ChartSource("oci", "oci://h/web@sha256:ab")),
        ("{name: 'oci://h/web', version: 2}", ChartSource("oci", "oci://h/web", version="2")),
        (
            "{repo: 'oci://h/a/', name: web, plainHttp: true}",
            ChartSource("oci", "oci://h/a/web", plain_http=True),
        ),
        (
            "{repo: 'https://me:p%40ss@h/', name: web}",
            ChartSource("repo", "https://h/", "web", username="me", password="p@ss"),
        ),
    ],
)
def test_each_form_of_remote_chart_is_understood(files, chart, expected):
    assert files.load(f"chart: {chart}").chart == expected


def test_paths_are_relative_to_the_inventory_and_a_folder_beats_an_alias(files, tmp_path):
    files.path = Path("deploy/fleet.yaml")
    for name in ("charts/web/Chart.yaml", "web.tgz", "ca.pem", "values.yaml"):
        files.write(f"deploy/{name}", "a: 1\n")
    folder = tmp_path / "deploy"
    assert files.load("chart: charts/web").chart == ChartSource("folder", f"{folder}/charts/web")
    assert files.load("chart: {name: web.tgz, keyring: ca.pem}").chart == ChartSource(
        "archive", f"{folder}/web.tgz", keyring=folder / "ca.pem"
    )
    assert files.values("valuesFiles: [values.yaml]") == {"east/blue": {"a": 1}}


def test_each_way_to_a_cluster_is_understood(files, tmp_path):
    files.write("ca.pem", "")
    arn = "arn:aws:eks:eu-west-1:123456789012:cluster/shop"
    inventory = files.load(f"""
        namespaces: [blue]
        overrides: [{{selector: "cluster={arn}", release: on-aws}}]
        clusters:
          - {arn}
          - {{name: b, context: my laptop, kubeconfig: [~/config, local]}}
          - {{name: c, server: "https://127.0.0.1:1", token: abc, caFile: ca.pem}}
          - {{name: d, inCluster: true}}
    """)
    assert [cluster.access for cluster in inventory.clusters] == [
        KubeconfigAccess(arn),
        KubeconfigAccess("my laptop", (Path.home() / "config", tmp_path / "local")),
        DirectAccess("https://127.0.0.1:1", "abc", tmp_path / "ca.pem"),
        InClusterAccess(),
    ]
    assert [target.release for target in inventory.targets] == ["on-aws", None, None, None]


def test_a_cluster_can_be_kept_with_no_namespaces(files):
    inventory = files.load("namespaces: [a]\nclusters: [{name: old, namespaces: []}, new]")
    assert [cluster.name for cluster in inventory.clusters] == ["old", "new"]
    assert [target.id for target in inventory.targets] == ["new/a"]
