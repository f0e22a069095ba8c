"""Seeded secrets of many shapes meet each kind of failure, and no part of one is found anywhere."""

import base64
import ctypes
import gzip
import json
import random
import string
import textwrap

import pytest

from fleetdeploy.system.files import state_dir
from tests.support.charts import DEPLOYMENT, write_file

# Each namespace is named after the way in which its upgrade fails.
CHART = """\
{{- $way := ternary (last (splitList "-" .Release.Namespace)) "fine" .Values.failing }}
{{- $live := (lookup "v1" "Secret" .Release.Namespace "db").data | default dict }}
{{- $said := list }}
{{- range $text := values .Values.s }}
{{- $cut := substr 1 -1 $text }}
{{- $said = append $said (print $cut " " (b64enc $cut) " " (urlquery $cut) " " (upper $cut)) }}
{{- $said = append $said (printf "%x %s" $text (wrapWith 11 "\\n" $text)) }}
{{- end }}
{{- $said = append $said (print .Values.pin " " (keys .Values.clients)) }}
{{- $said = append $said (b64dec ($live.password | default "")) }}
{{- if eq $way "render" }}{{ fail (join "\\n" $said) }}{{ end }}
apiVersion: v1
kind: Secret
metadata: {name: db, labels: {way: {{ $way }}}}
data: {password: {{ $live.password | default (randAlphaNum 20 | b64enc) }}}
stringData:
  url: {{ toJson .Values.s.url }}
  {{- if eq $way "type" }}
  port: {{ int64 .Values.pin }}
  {{- else if eq $way "yaml" }}
  hash: {{ .Values.s.hash }}
  {{- else if eq $way "flow" }}
  flow: {{ .Values.s.flow }}
  {{- end }}
---
apiVersion: v1
kind: ConfigMap
metadata: {name: settings, labels: {way: {{ $way }}}}
data:
  host: orders-db.production.internal
  release: {{ .Values.release }}
  pin: {{ int64 .Values.pin | quote }}
  all: {{ toYaml (pick .Values "s" "users" "owners" "many" "clients") | quote }}
  {{- range $key, $_ := .Values.clients }}
  {{ $key }}: admin
  {{- end }}
  {{- if eq $way "config" }}
  port: 80
  {{- end }}
---
{{- if eq $way "port" }}
apiVersion: v1
kind: Service
metadata: {name: wrapped}
spec: {ports: [{port: {{ int64 .Values.card }}}]}
{{- end }}
---
{{- if eq $way "hook" }}
apiVersion: batch/v1
kind: Job
metadata: {name: migrate, annotations: {helm.sh/hook: pre-upgrade}}
spec:
  backoffLimit: 0
  template:
    metadata: {annotations: {lab.fleetdeploy.io/log: {{ join " " $said | toJson }}}}
    spec: {restartPolicy: Never, containers: [{name: job, image: "crash:1"}]}
{{- end }}
"""
WAYS = ["fine", "render", "yaml", "flow", "type", "config", "denied", "denies", "port", "hook"]


class Planted:
    """Makes secrets, and remembers their random parts."""

    def __init__(self, seed):
        self.rng = random.Random(seed)
        self.cores = []

    def core(self, length=16, alphabet=string.ascii_letters + string.digits):
        self.cores.append("".join(self.rng.choices(alphabet, k=length)))
        return self.cores[-1]

    def values(self):
        core = self.core
        key = "\n".join(textwrap.wrap(core(320), 64))
        shapes = {
            "hash": "*" + core(32, "0123456789ABCDEF"),
            "flow": f"{{{core(12)},x}}",
            "url": f"postgres://web:{core()}@orders-db.production.internal/orders",
            "json": json.dumps({"type": "account", "id": core()}),
            "symbols": f"{core(12)}\"'<&>\\ é%41{core(12)}",
            "key": f"-----BEGIN PRIVATE KEY-----\n{key}\n-----END PRIVATE KEY-----\n",
        }
        card = int(core(12, "123456789"))
        self.cores.append(str(abs(ctypes.c_int32(card).value)))  # What a port makes of it.
        return {
            "s": shapes,
            "card": card,
            "pin": int(core(9, "123456789")),
            "users": [{"name": core(), "pw": core()}],
            "owners": {f"{core(12)}-4f9a8b7c": 1},
            "many": {f"a{number}": core(12) for number in range(210)},
        }

    def found_in(self, text):
        """Any ten characters of a core, as they are, in base64 or in hex. Case is ignored."""
        text = text.lower()
        windows = {text[at : at + 10] for at in range(len(text))}
        for core in self.cores:
            raw = core.encode()
            coded = [base64.b64encode(raw[skip:]).decode() for skip in range(3)]
            for form in map(str.lower, (core, raw.hex(), *coded)):
                parts = (form[at : at + 10] for at in range(len(form) - 9))
                if form in text or not windows.isdisjoint(parts):
                    yield core


def policy(name, namespace, resource, field):
    """Denies an update, and quotes both the new value and the live one."""
    rule = {"apiGroups": [""], "apiVersions": ["v1"], "operations": ["UPDATE"]}
    quoting = f"'refused by policy: ' + object.data.{field} + ' was ' + oldObject.data.{field}"
    group = {"apiVersion": "admissionregistration.k8s.io/v1", "metadata": {"name": name}}
    selector = {"matchLabels": {"kubernetes.io/metadata.name": namespace}}
    constraints = {
        "resourceRules": [rule | {"resources": [resource]}],
        "namespaceSelector": selector,
        "objectSelector": {"matchLabels": {"way": namespace.rpartition("-")[2]}},
    }
    validations = [{"expression": "false", "messageExpression": quoting}]
    return [
        group
        | {
            "kind": "ValidatingAdmissionPolicy",
            "spec": {"matchConstraints": constraints, "validations": validations},
        },
        group
        | {
            "kind": "ValidatingAdmissionPolicyBinding",
            "spec": {"policyName": name, "validationActions": ["Deny"]},
        },
    ]


def kept_in(cluster, namespaces):
    """Our records and locks, events, and what Helm's records say beside the release itself."""
    yield json.dumps([cluster.list(kind, "fleetdeploy") for kind in ("ConfigMap", "Lease")])
    for namespace in namespaces:
        yield json.dumps(cluster.list("Event", namespace))
        for holder in cluster.list("Secret", namespace, "owner=helm"):
            packed = base64.b64decode(base64.b64decode(holder["data"]["release"]))
            yield json.dumps([holder["metadata"], json.loads(gzip.decompress(packed))["info"]])


@pytest.mark.parametrize("seed", [0, pytest.param(1, marks=pytest.mark.extended)])
def test_no_part_of_a_secret_is_shown_or_kept(
    fleet, east, write_chart, unique, tmp_path, helm_major, seed
):
    planted, shown = Planted(f"{seed} {helm_major}"), {}
    namespaces = [f"{unique}-{way}" for way in WAYS]
    for body in (
        *policy(f"{unique}-secret", f"{unique}-denied", "secrets", "byHand"),
        *policy(f"{unique}-config", f"{unique}-denies", "configmaps", "byHand"),
    ):
        east.apply(body)
    chart = write_chart({"all.yaml": CHART, "web.yaml": DEPLOYMENT})
    env = {}

    def rotate(release, failing):
        write_file(tmp_path / "secret.yaml", planted.values())
        env["TOKEN"] = "sk-" + planted.core()
        clients = {"${{ secrets.token }}": "admin"}
        fleet.write(
            {
                "name": unique,
                "chart": chart,
                "clusters": ["east"],
                "namespaces": namespaces,
                "secrets": {"token": {"env": "TOKEN"}},
                "valuesFiles": [{"path": "secret.yaml", "through": ["cat"]}],
                "values": {"clients": clients, "release": release, "failing": failing},
                # What the plan finds is then met by the real write too.
                "rollout": {"preflight": "warn", "maxFailures": len(WAYS), "parallel": len(WAYS)},
            }
        )

    def run(command, codes):
        result = fleet.run(*command.split(), "--log-level=debug", env=env)
        assert result.code in codes, result.output[-4000:]
        shown[command] = result.output
        return result.stdout

    rotate("first", failing=False)
    install = run("run --diff", [0])
    for namespace in namespaces:
        live = east.get("Secret", "db", namespace)["data"]["password"]
        planted.cores.append(base64.b64decode(live).decode())
        coded = base64.b64encode(planted.core().encode()).decode()
        east.patch("Secret", "db", namespace, {"data": {"byHand": coded}})
        east.patch("ConfigMap", "settings", namespace, {"data": {"byHand": planted.core()}})
    rotate("second", failing=True)
    run("plan --diff -o markdown", [3])
    upgrade = run("run --skip-blocked --diff --junit=junit.xml --log-file=log -o json", [1, 3])
    run("status", [0, 1])
    env.clear()
    undo = run(f"rollback --dry-run --diff -t east/{unique}-fine", [0])
    run("uninstall --dry-run -o json", [0])

    failed = [target["id"] for target in json.loads(upgrade)["targets"] if target.get("reason")]
    assert sorted(failed) == sorted(f"east/{namespace}" for namespace in namespaces[1:])
    assert "refused by policy: *** was ***" in upgrade
    assert "release: first" in undo and "host: orders-db.production.internal" in install
    files = [tmp_path / "junit.xml", tmp_path / "log", *state_dir().rglob("*")]
    shown |= {file.name: file.read_text("latin-1") for file in files if file.is_file()}
    shown["the cluster"] = "".join(kept_in(east, namespaces))
    leaks = {place: list(planted.found_in(text)) for place, text in shown.items()}
    assert {place: cores for place, cores in leaks.items() if cores} == {}
