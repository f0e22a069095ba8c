"""`plan`: what it says, and that it only looks."""

import base64

from tests.support.proxy import FaultProxy
from tests.support.tenants import CONFIG, ROLE, by_tenant, tenants, when

SETTINGS = """\
apiVersion: v1
kind: ConfigMap
metadata: {name: settings}
data: {level: {{ .Values.level }}, tenant: {{ .Values.tenant | default "any" }}}
---
apiVersion: v1
kind: Secret
metadata: {name: login}
data: {coded: {{ .Values.word | b64enc }}}
stringData: {plain: {{ .Values.word }}}
"""


def test_one_change_to_many_targets_is_printed_once_without_secret_data_and_without_a_write(
    lab, fleet, write_chart, unique, tmp_path
):
    chart = write_chart({"settings.yaml": SETTINGS})
    names = [{"name": name, "values": {"tenant": f"team {name}"}} for name in "abc"]
    fleet.write(tenants(chart, unique, *names, values={"level": "info", "word": "swordfish"}))
    fleet.run("run").expect(0)
    fleet.run("plan", "--exit-code").expect(0)
    fleet.write(tenants(chart, unique, *names, values={"level": "debug", "word": "marlinspike"}))

    with FaultProxy(lab, "east") as proxy:
        env = {"KUBECONFIG": proxy.kubeconfig(tmp_path / "config")}
        text = fleet.run("plan", "--diff", "--exit-code", env=env).expect(4).output

    assert text.count("values changed: level, word") == 3
    assert "Change ConfigMap/settings in 3 targets" in text
    assert text.count("+  level: debug") == 1
    assert "Change Secret/login in 3 targets" in text
    assert text.count("(changed)") == 2
    for word in ("swordfish", "marlinspike"):
        assert word not in text and base64.b64encode(word.encode()).decode() not in text
    writes = [r.path for r in proxy.requests if r.method != "GET"]
    assert writes and all("dryRun=All" in path or "selfsubject" in path for path in writes)


def test_renders_see_the_clusters_capabilities_and_objects(
    fleet, write_chart, east, unique, helm_major
):
    east.create_namespace(f"{unique}-a")
    template = """\
        apiVersion: v1
        kind: ConfigMap
        metadata: {name: seen}
        data:
          version: is {{ .Capabilities.KubeVersion.Version }}
          kind: is {{ .Capabilities.APIVersions.Has "apps/v1/Deployment" }}
          account: is {{ (lookup "v1" "ServiceAccount" .Release.Namespace "default").kind }}
    """
    fleet.write(tenants(write_chart({"seen.yaml": template}), unique, "a"))
    text = fleet.run("plan", "--diff").expect(0).stdout
    assert f"version: is {east.request('GET', '/version')['gitVersion']}" in text
    assert "kind: is true" in text
    assert "account: is ServiceAccount" in text


def test_a_conflict_shows_also_when_something_else_blocks_a_claimant(
    fleet, write_chart, east, unique
):
    chart = write_chart({"config.yaml": CONFIG, "role.yaml": when(".Values.wide", ROLE)})
    east.helm("install", unique, chart, "-n", f"{unique}-a", "--create-namespace", "--set=note=x")
    fleet.write(tenants(chart, unique, "a", "b", values={"wide": 1}))

    result = fleet.json("plan").expect(3)

    assert by_tenant(result, "reason") == {"a": "AdoptionRequired", "b": "Conflict"}
    assert result.json["conflicts"][0]["claimants"] == list(result.targets)


def test_two_names_for_one_cluster_collide_whatever_their_users_may_see(
    fleet, write_chart, east, limited_user, unique
):
    narrow = str(limited_user([f"{unique}-b"]))
    clusters = [
        {"name": "east", "namespaces": [f"{unique}-a"]},
        {"name": "same", "context": "east", "kubeconfig": narrow, "namespaces": [f"{unique}-b"]},
    ]
    fleet.write(tenants(write_chart({"role.yaml": ROLE}), unique, clusters=clusters))
    [conflict] = fleet.json("plan").expect(3).json["conflicts"]
    assert conflict["claimants"] == [f"east/{unique}-a", f"same/{unique}-b"]
