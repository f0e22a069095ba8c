"""The main job: many targets on several clusters, and reruns that change only what needs it."""

import json
import os

from tests.support.charts import DEPLOYMENT, write_file

SETTINGS = """\
apiVersion: v1
kind: ConfigMap
metadata: {name: settings}
data: {greeting: {{ .Values.greeting | quote }}}
"""
GREETING = "{{ .Values.greeting | quote }}"
RANDOM = """\
apiVersion: v1
kind: Secret
metadata: {name: made-up}
stringData: {password: {{ randAlphaNum 16 }}}
"""
TEMPLATES = {"web.yaml": DEPLOYMENT, "settings.yaml": SETTINGS}


def on_east(chart, *namespaces, **more):
    return {"chart": chart, "clusters": [{"name": "east", "namespaces": namespaces}], **more}


def widget_crd(group):
    return {
        "apiVersion": "apiextensions.k8s.io/v1",
        "kind": "CustomResourceDefinition",
        "metadata": {"name": f"widgets.{group}"},
    }


def greeting(cluster, namespace):
    return cluster.get("ConfigMap", "settings", namespace)["data"]["greeting"]


def revisions(cluster, namespace):
    return [each["revision"] for each in cluster.history("app", namespace)]


def test_a_rerun_from_another_machine_changes_only_what_needs_it(
    fleet, east, west, write_chart, unique, helm_major, tmp_path
):
    blue, green = f"{unique}-blue", f"{unique}-green"
    chart = write_chart({**TEMPLATES, "random.yaml": RANDOM}, values={"greeting": "default"})
    inventory = {
        "chart": chart,
        "values": {"greeting": "${{ cluster }} ${{ namespace }}"},
        "namespaces": [blue, green],
        "clusters": [{"name": "east"}, {"name": "west"}],
    }
    fleet.write(inventory)

    first = fleet.json("run").expect(0)

    assert list(first.states.values()) == ["deployed"] * 4
    for cluster in (east, west):
        for namespace in (blue, green):
            assert [r["status"] for r in cluster.releases(namespace)] == ["deployed"]
            assert cluster.get("Deployment", "app", namespace)["status"]["readyReplicas"] == 1
            assert greeting(cluster, namespace) == f"{cluster.name} {namespace}"

    moved = chart.rename(tmp_path / "elsewhere")
    os.utime(moved / "Chart.yaml", (0, 0))
    east.delete("ConfigMap", "settings", green)
    special = {"name": green, "values": {"greeting": "hello"}}
    clusters = [{"name": "east"}, {"name": "west", "namespaces": [blue, special]}]
    fleet.write({**inventory, "chart": moved, "clusters": clusters})

    second = fleet.json("run", env={"FLEETDEPLOY_STATE_DIR": tmp_path / "other"}).expect(0)

    assert {k: (t["action"], t["state"], t["revision"]) for k, t in second.targets.items()} == {
        f"east/{blue}": ("none", "unchanged", 1),
        f"east/{green}": ("repair", "deployed", 2),
        f"west/{blue}": ("none", "unchanged", 1),
        f"west/{green}": ("upgrade", "deployed", 2),
    }
    assert revisions(east, blue) == [1]
    assert (greeting(east, green), greeting(west, green)) == (f"east {green}", "hello")


def test_the_charts_defaults_return_when_all_values_are_removed(
    fleet, east, write_chart, unique, helm_major
):
    chart = write_chart({"settings.yaml": SETTINGS}, values={"greeting": "default"})
    fleet.write(on_east(chart, unique, values={"greeting": "mine"}))
    fleet.run("run").expect(0)

    fleet.write(on_east(chart, unique))
    fleet.run("run").expect(0)

    assert greeting(east, unique) == "default"


def test_releases_of_plain_helm_are_taken_on_unless_values_would_be_lost(
    fleet, east, write_chart, unique, helm_major
):
    chart = write_chart({"settings.yaml": SETTINGS, "random.yaml": RANDOM})
    same, other, richer = (f"{unique}-{name}" for name in ("same", "other", "richer"))
    for namespace, values in {
        same: "greeting=hi",
        other: "greeting=ho",
        richer: "greeting=hi,auth.admins=root",
    }.items():
        install = ["install", "app", chart, "-n", namespace, "--create-namespace"]
        east.helm(*install, "--set", values, major=helm_major)
    fleet.write(on_east(chart, same, other, richer, values={"greeting": "hi"}))

    blocked = fleet.json("run").expect(3).targets[f"east/{richer}"]

    assert blocked["reason"] == "AdoptionRequired"
    assert "auth.admins" in blocked["message"]
    assert revisions(east, other) == [1]

    adopted = fleet.json("run", "--adopt").expect(0)

    assert list(adopted.states.values()) == ["unchanged", "deployed", "deployed"]
    assert revisions(east, same) == [1]
    assert east.values("app", richer) == {"greeting": "hi"}

    # Helm hands our labels on to this revision, which must not pass for ours.
    east.helm("upgrade", "app", chart, "-n", same, "--set", "greeting=edited", major=helm_major)
    east.helm("rollback", "app", "1", "-n", other, major=helm_major)

    mended = fleet.json("run").expect(0)

    assert list(mended.states.values()) == ["deployed", "deployed", "unchanged"]
    assert greeting(east, same) == greeting(east, other) == "hi"


def test_a_release_moves_to_another_inventory_only_with_adopt(fleet, east, write_chart, unique):
    chart = write_chart({"settings.yaml": SETTINGS})
    fleet.write(on_east(chart, unique, name="first"))
    fleet.run("run").expect(0)
    fleet.write(on_east(chart, unique, name="second"))

    assert "'first'" in fleet.run("run", "--yes").expect(3).output
    fleet.run("run", "--adopt").expect(0)

    fleet.write(on_east(chart, unique, name="first"))
    assert "'second'" in fleet.run("plan").expect(3).output
    assert revisions(east, unique) == [1]


def test_the_inventory_alone_says_which_cluster_is_reached(
    fleet, lab, east, west, write_chart, unique, helm_major
):
    chart = write_chart({"settings.yaml": SETTINGS})
    fleet.write({"chart": chart, "clusters": [{"name": "west", "namespaces": [unique]}]})
    misleading = {
        "HELM_KUBECONTEXT": "east",
        "HELM_KUBEAPISERVER": east.server,
        "HELM_KUBETOKEN": lab.token("user-1"),
        "HELM_KUBEASUSER": "nobody",
        "HELM_NAMESPACE": "default",
        "HELM_DRIVER": "memory",
    }

    fleet.run("run", env=misleading).expect(0)

    assert [release["name"] for release in west.releases(unique)] == ["app"]
    assert east.get("Namespace", unique) is None


def test_one_target_under_two_cluster_names_is_bad_input(fleet, east, write_chart, unique):
    direct = {"server": east.server, "token": "${{ env.TOKEN }}", "caData": east.ca_data}
    clusters = [{"name": "east"}, {"name": "again", **direct}]
    chart = write_chart({"settings.yaml": SETTINGS})
    fleet.write({"chart": chart, "namespaces": [unique], "clusters": clusters})

    result = fleet.json("run", env={"TOKEN": east.token}).expect(2)

    assert "east and again are the same cluster" in result.json["errors"][0]["message"]
    assert east.get("Namespace", unique) is None


def test_namespaces_can_come_from_a_live_selector(fleet, east, write_chart, unique):
    chart = write_chart({"settings.yaml": SETTINGS})
    cluster = {"name": "east", "namespacesFrom": {"selector": f"team={unique}"}}
    fleet.write({"chart": chart, "clusters": [cluster]})

    assert "no namespace" in fleet.run("run").expect(2).stderr

    east.create_namespace(f"{unique}-in", {"team": unique})
    east.create_namespace(f"{unique}-out", {"team": "other"})
    assert fleet.json("run").expect(0).states == {f"east/{unique}-in": "deployed"}


def test_the_helm_options_work(fleet, east, write_chart, unique, helm_major, tmp_path):
    hook = {
        "apiVersion": "v1",
        "kind": "ConfigMap",
        "metadata": {"name": "hook", "annotations": {"helm.sh/hook": "pre-install,pre-upgrade"}},
    }
    group = f"{unique}.example.com"
    crd = widget_crd(group)
    chart = write_chart({"settings.yaml": SETTINGS, "hook.yaml": hook}, files={"crds/w.yaml": crd})
    write_file(tmp_path / "shout", "#!/bin/sh\nsed s/quiet/LOUD/\n").chmod(0o755)
    options = {
        "driver": "configmap",
        "historyMax": 2,
        "skipCrds": True,
        "noHooks": True,
        "forceConflicts": True,
        "postRenderer": "./shout",
    }

    for round_ in range(3):
        values = {"greeting": f"quiet {round_}"}
        fleet.write(on_east(chart, unique, helm=options, values=values))
        fleet.run("run").expect(0)
        assert greeting(east, unique) == f"LOUD {round_}"
        east.patch("ConfigMap", "settings", unique, {"data": {"greeting": "another manager's"}})

    assert "hook" not in fleet.run("plan", "--reapply", "--diff").expect(0).stdout
    records = east.list("ConfigMap", unique, selector="owner=helm")
    assert [record["metadata"]["labels"]["version"] for record in records] == ["2", "3"]
    assert east.list("Secret", unique) == []
    assert east.get("ConfigMap", "hook", unique) is None
    assert east.get("CustomResourceDefinition", f"widgets.{group}") is None


def test_jsonl_streams_the_events_and_logs_stay_on_standard_error(fleet, east, write_chart, unique):
    fleet.write(on_east(write_chart(TEMPLATES), unique))

    result = fleet.run("run", "-o", "jsonl", "--log-level=info", "--log-format=json").expect(0)

    names = [json.loads(line)["event"] for line in result.stdout.splitlines()]
    lifecycle = ["RunStarted", "Planned", "TargetStarted", "TargetFinished", "RunFinished"]
    assert [name for name in names if name in lifecycle] == lifecycle
    assert any(json.loads(line).get("target") for line in result.stderr.splitlines())


def test_bad_input_is_exit_2_with_one_document_and_nothing_written(
    fleet, east, write_chart, unique
):
    chart = write_chart(TEMPLATES)
    good = on_east(chart, unique)
    cases = [
        (f"chart: {chart}\nclusters:\n  - name: east\n    contxt: east\n", [], {}, "`context`"),
        (good, ["-t", "nowhere/*"], {}, "nowhere"),
        (good, [], {"FLEETDEPLOY_HELM": "no-such-helm"}, "Install Helm"),
        ({**good, "clusters": [{"name": "eest", "namespaces": [unique]}]}, [], {}, "east"),
    ]

    for inventory, flags, env, told in cases:
        fleet.write(inventory)
        result = fleet.json("run", *flags, env=env).expect(2)
        assert told in json.dumps(result.json["errors"])
        assert "Traceback" not in result.stderr

    assert east.get("Namespace", unique) is None


def test_a_plain_helm_release_that_only_resembles_the_inventory_is_not_up_to_date(
    fleet, east, write_chart, unique
):
    told = "{{ .Values.greeting | default .Chart.AppVersion | quote }}"
    templates = {"random.yaml": RANDOM, "settings.yaml": SETTINGS.replace(GREETING, told)}
    older, nulled, stranger = (f"{unique}-{name}" for name in ("older", "nulled", "stranger"))
    for namespace, name, app_version in (
        (stranger, "db", "2"),
        (older, "app", "1"),
        (nulled, "app", "2"),
    ):
        chart = write_chart(templates, name=name, chart={"appVersion": app_version})
        east.helm("install", "app", chart, "-n", namespace, "--create-namespace")
    fleet.write(on_east(chart, older, {"name": nulled, "values": {"probe": None}}, stranger))

    targets = list(fleet.json("plan").expect(3).targets.values())

    assert [target["action"] for target in targets[:2]] == ["upgrade", "upgrade"]
    assert (targets[2]["reason"], "'db'" in targets[2]["message"]) == ("AdoptionRequired", True)


def test_a_render_sees_the_crds_that_are_to_come_and_a_typo_is_no_outage(
    fleet, east, write_chart, unique, helm_major
):
    group = f"{unique}.example.com"
    schema = {"openAPIV3Schema": {"type": "object"}}
    spec = {
        "group": group,
        "scope": "Namespaced",
        "names": {"kind": "Widget", "plural": "widgets"},
        "versions": [{"name": "v1", "served": True, "storage": True, "schema": schema}],
    }
    needs = f'{{{{ if not (.Capabilities.APIVersions.Has "{group}/v1") }}}}{{{{ fail "no CRD" }}}}'
    files = {"crds/w.yaml": {**widget_crd(group), "spec": spec}}

    fleet.write(on_east(write_chart({"a.yaml": needs + SETTINGS}, files=files), unique))
    assert fleet.json("plan").expect(3).targets[f"east/{unique}"]["reason"] == "RenderFailed"

    write_chart({"a.yaml": f"{needs}{{{{ end }}}}\n{SETTINGS}"}, files=files)
    fleet.run("run").expect(0)


def test_a_silent_cluster_with_a_live_selector_blocks_only_when_it_could_be_selected(
    fleet, east, write_chart, unique
):
    down = {"name": "down", "server": east.server, "token": "wrong", "caData": east.ca_data}
    inventory = on_east(write_chart({"settings.yaml": SETTINGS}), unique)
    inventory["clusters"].append({**down, "namespacesFrom": {"selector": "team=a"}})
    fleet.write(inventory)

    assert fleet.json("plan", "-t", "down/*").expect(3).states == {"down/*": "blocked"}
    assert list(fleet.json("plan", "-t", "east/*").expect(0).targets) == [f"east/{unique}"]
