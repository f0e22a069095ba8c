"""`template --offline`, which needs Helm and no cluster."""

import json
import stat
import sys

import pytest
import yaml

from tests.support.cases import OBJECTS, config_map, hook
from tests.support.crds import crd
from tests.support.workloads import thing

TOKEN = "t0ken-from-the-vault"
ENV = {"TOKEN": TOKEN, "KUBECONFIG": "no-such-file"}
CAPABLE = """
    apiVersion: v1
    kind: ConfigMap
    metadata: {name: seen}
    data:
      version: {{ .Capabilities.KubeVersion.Version | quote }}
      widgets: {{ .Capabilities.APIVersions.Has "example.org/v1/Widget" | quote }}
      given: {{ .Capabilities.APIVersions.Has "given.org/v1" | quote }}
"""


def objects(text):
    return {(o["kind"], o["metadata"]["name"]): o for o in yaml.safe_load_all(text)}


@pytest.fixture
def simple(fleet, write_chart):
    login = thing("v1", "Secret", "login", stringData={"password": "${{ secrets.token }}"})
    inventory = {
        "chart": write_chart(OBJECTS),
        "secrets": {"token": {"env": "TOKEN"}},
        "values": {"objects": [login]},
        "namespaces": ["blue"],
        "clusters": ["east", "west"],
    }
    fleet.write(inventory)
    return inventory


def template(fleet, *words):
    return fleet.run("template", "--offline", *words, env=ENV)


def test_all_that_would_be_applied_is_printed(fleet, write_chart, helm_major):
    role = thing("rbac.authorization.k8s.io/v1", "ClusterRole", "reader", rules=[])
    listed = [
        role,
        hook("pre-install"),
        config_map("settings", url="db://u:${{ secrets.token }}@h"),
    ]
    listed.append(thing("example.org/v1", "Widget", "first"))
    stamp = "import sys; print(sys.stdin.read().replace('settings', 'stamped'))"
    files = {"crds/widget.yaml": crd("example.org", scope="Cluster")}
    inventory = {
        "chart": write_chart(OBJECTS, files=files),
        "secrets": {"token": {"env": "TOKEN"}, "prod": {"env": "NOT_SET"}},
        "values": {"objects": listed},
        "shared": [{"kind": "ClusterRole", "name": "reader"}],
        "helm": {"postRenderer": [sys.executable, "-c", stamp]},
        "namespaceMetadata": {"labels": {"team": "a"}},
        "namespaces": ["blue"],
        "clusters": [
            {"name": "east", "server": "https://127.0.0.1:1", "token": "${{ secrets.prod }}"}
        ],
    }
    fleet.write(inventory)
    result = template(fleet).expect(0)
    found = objects(result.stdout)
    assert {key: each["metadata"].get("namespace") for key, each in found.items()} == {
        ("Namespace", "blue"): None,
        ("CustomResourceDefinition", "widgets.example.org"): None,
        ("ClusterRole", "reader"): None,
        ("Widget", "first"): None,
        ("ConfigMap", "stamped"): "blue",
        ("Job", "hook"): "blue",
    }
    assert result.stdout.count("# Target: east/blue\n") == len(found)
    assert found["ConfigMap", "stamped"]["data"] == {"url": "db://u:***@h"}
    assert TOKEN not in result.output


def test_a_chart_sees_the_flags_and_the_crds_of_its_dependencies(fleet, write_chart):
    operator = write_chart({}, name="operator", files={"crds/w.yaml": crd("example.org")})
    app = {"chart": write_chart({"seen.yaml": CAPABLE}), "needs": ["operator"]}
    releases = {"app": app, "operator": {"chart": operator}}
    fleet.write({"name": "s", "releases": releases, "namespaces": ["blue"], "clusters": ["east"]})
    result = template(fleet, "--kube-version", "1.31.2", "--api-versions", "given.org/v1").expect(0)
    seen = objects(result.stdout)["ConfigMap", "seen"]["data"]
    assert seen == {"version": "v1.31.2", "widgets": "true", "given": "true"}
    assert "a run may render otherwise\n  on east/blue:app" in result.stderr


def test_one_target_that_does_not_render_leaves_no_manifest(fleet, simple):
    fleet.write({**simple, "clusters": ["east", {"name": "west", "values": {"objects": "text"}}]})
    result = template(fleet).expect(3)
    assert result.stdout == ""
    assert "Not rendered: west/blue (RenderFailed)" in result.stderr


def test_namespaces_that_only_a_cluster_knows_are_not_passed_over(fleet, simple):
    live = {"name": "west", "namespacesFrom": {"selector": "tenant"}}
    fleet.write({**simple, "clusters": ["east", live]})
    assert "only the cluster can tell the namespaces of west" in template(fleet).expect(2).stderr
    assert "# Target: east/blue" in template(fleet, "-t", "east/*").expect(0).stdout


def test_secrets_are_shown_when_asked_and_then_in_private_files(fleet, simple):
    template(fleet, "--output-dir", "out").expect(0)
    files = [fleet.folder / "out" / cluster / "blue.yaml" for cluster in ("east", "west")]
    assert not any(TOKEN in file.read_text() for file in files)

    result = template(fleet, "--output-dir", "out", "--show-secrets", "--shard", "0/2").expect(0)
    assert objects(files[0].read_text())["Secret", "login"]["stringData"] == {"password": TOKEN}
    assert stat.S_IMODE(files[0].stat().st_mode) == 0o600
    assert result.stdout == ""
    assert "from an earlier time, and stay: out/west/blue.yaml" in result.stderr


@pytest.mark.parametrize(
    ("value", "renders", "distinct"),
    [("{{ .Release.Namespace }}", 2, 2), ("{{ randAlphaNum 20 }}", 4, 4)],
)
def test_equal_inputs_share_a_render_but_never_a_random_value(
    fleet, write_chart, value, renders, distinct
):
    chart = write_chart({"made.yaml": yaml.safe_dump(config_map("made", made=value))})
    fleet.write({"chart": chart, "namespaces": ["blue", "green"], "clusters": ["east", "west"]})
    result = template(fleet, "--show-secrets", "--log-level", "debug").expect(0)
    made = [body["data"]["made"] for body in yaml.safe_load_all(result.stdout)]
    assert (len(made), len(set(made))) == (4, distinct)
    assert result.stderr.count("args=['template'") == renders


def test_what_stands_in_for_a_cluster_needs_offline(fleet, simple):
    assert "Add --offline" in fleet.run("template", "--kube-version", "1.30").expect(2).stderr


def test_a_password_that_the_chart_makes_is_masked_outside_its_secret(fleet, write_chart):
    made = "Zq81kkPw0xLm37Tt"
    login = thing("v1", "Secret", "login", stringData={"password": made})
    parts = [login, config_map("copy", connection=f"host=db {made}")]
    chart = write_chart({"all.yaml": yaml.safe_dump_all(parts)})
    fleet.write({"chart": chart, "namespaces": ["blue"], "clusters": ["east"]})
    printed = objects(template(fleet).expect(0).stdout)
    assert printed["ConfigMap", "copy"]["data"] == {"connection": "host=db ***"}


def test_undeclared_passwords_are_masked_by_their_name_or_their_shape(fleet, write_chart):
    env = {
        "GIVEN": "{{ .Values.db.password }}",
        "ADMIN_PASSWORD": "Autumn2031",
        "BROKER": "amqp://web:k7Hq2mXv9@broker",
        "TLS_KEY": "/etc/tls/tls.key",
    }
    container = {"name": "web", "env": [{"name": k, "value": v} for k, v in env.items()]}
    pod = thing("v1", "Pod", "web", spec={"containers": [container]})
    parts = [pod, config_map("settings", SMTP_PASS="w1nter-Kq83", user="postgres")]
    chart = write_chart({"all.yaml": yaml.safe_dump_all(parts)})
    values = {"db": {"password": "Summer2024"}}
    fleet.write({"chart": chart, "values": values, "namespaces": ["blue"], "clusters": ["east"]})
    printed = objects(template(fleet).expect(0).stdout)
    shown = [
        variable["value"] for variable in printed["Pod", "web"]["spec"]["containers"][0]["env"]
    ]
    assert shown == ["***", "***", "amqp://web:***@broker", "/etc/tls/tls.key"]
    assert printed["ConfigMap", "settings"]["data"] == {"SMTP_PASS": "***", "user": "postgres"}
    assert "Summer2024" not in fleet.run("validate", "--show-values", "*").expect(0).output


def test_a_text_that_ends_in_empty_lines_does_not_end_its_document(fleet, write_chart):
    data = {"motd": "welcome\n\n\n"}
    body = json.dumps({**config_map("texts", **data), "immutable": True})
    chart = write_chart({"all.yaml": body})
    fleet.write({"chart": chart, "namespaces": ["blue"], "clusters": ["east"]})
    (printed,) = yaml.safe_load_all(template(fleet).expect(0).stdout)
    assert (printed["data"], printed["immutable"]) == (data, True)
