"""What blocks a target before any write."""

import random

from tests.support.charts import DEPLOYMENT
from tests.support.proxy import DROP, FaultProxy
from tests.support.tenants import CONFIG, ROLE, VOLUME, by_tenant, tenants, when
from tests.support.workloads import thing

SERVICE = """\
apiVersion: v1
kind: Service
metadata: {name: web, namespace: {{ .Values.serviceIn }}}
spec: {ports: [{port: {{ .Values.port | default 80 }}}]}
"""


def test_each_obstacle_blocks_only_its_own_target_and_names_its_cause(
    fleet, write_chart, east, unique, eventually
):
    templates = {
        "config.yaml": CONFIG + '{{ if .Values.fail }}{{ fail "set a domain" }}{{ end }}',
        "service.yaml": when(".Values.serviceIn", SERVICE),
        "old.yaml": when(
            ".Values.old", "{apiVersion: batch/v1beta1, kind: CronJob, metadata: {name: c}}\n"
        ),
    }
    schema = '{"properties": {"note": {"type": "string"}}}'
    chart = write_chart(templates, files={"values.schema.json": schema})
    east.create_namespace(f"{unique}-refused")
    east.create_namespace(full := f"{unique}-quota")
    east.apply(thing("v1", "ResourceQuota", "none", spec={"hard": {"services": "0"}}), full)
    eventually(lambda: east.get("ResourceQuota", "none", full)["status"]["used"])
    held = thing("v1", "Namespace", f"{unique}-leaving")
    held["metadata"]["finalizers"] = ["example.com/hold"]
    east.apply(held)
    east.delete("Namespace", f"{unique}-leaving")
    values = {
        "fine": {},
        "render": {"fail": True},
        "schema": {"note": 7},
        "elsewhere": {"serviceIn": f"{unique}-nowhere"},
        "unserved": {"old": True},
        "refused": {"serviceIn": f"{unique}-refused", "port": 70000},
        "quota": {"serviceIn": full},
        "leaving": {},
    }
    fleet.write(tenants(chart, unique, *({"name": n, "values": v} for n, v in values.items())))

    result = fleet.json("run").expect(3)

    assert by_tenant(result, "reason") == {
        "fine": "NotStarted",
        "render": "RenderFailed",
        "schema": "RenderFailed",
        "elsewhere": "NamespaceMissing",
        "unserved": "ApiNotServed",
        "refused": "Rejected",
        "quota": "Rejected",
        "leaving": "NamespaceTerminating",
    }
    messages = by_tenant(result, "message")
    assert "set a domain" in messages["render"]
    assert "note" in messages["schema"]
    assert messages["elsewhere"] == f"Service/web: the namespace {unique}-nowhere does not exist"
    assert "spec.ports[0].port" in messages["refused"]
    assert "exceeded quota" in messages["quota"]
    assert "batch/v1:" in by_tenant(result, "hint")["unserved"]
    assert by_tenant(result, "warnings")["fine"][0].startswith("not checked yet")
    assert not east.get("Namespace", f"{unique}-fine") and not east.get(
        "Namespace", f"{unique}-state"
    )


def test_a_renamed_claim_and_a_changed_selector_block_an_upgrade(
    fleet, write_chart, east, unique, helm_major
):
    web = DEPLOYMENT.replace("app: {{ .Release.Name", 'app: {{ .Values.app | default "web"')
    chart = write_chart({"web.yaml": web, "volume.yaml": VOLUME})
    no_wait = {"wait": False}
    fleet.write(tenants(chart, unique, "claim", "selector", health=no_wait))
    fleet.run("run").expect(0)
    renamed = {"name": "claim", "values": {"fullnameOverride": "new"}}
    relabelled = {"name": "selector", "values": {"app": "new"}}
    fleet.write(tenants(chart, unique, renamed, relabelled, health=no_wait))

    result = fleet.json("run", "--yes").expect(3)

    assert by_tenant(result, "reason") == {"claim": "DataLoss", "selector": "ImmutableField"}
    assert f"PersistentVolumeClaim/{unique}-data" in by_tenant(result, "message")["claim"]
    assert "spec.selector" in by_tenant(result, "message")["selector"]

    allowed = fleet.json("run", "--allow-data-loss", "--skip-blocked").expect(1)
    assert by_tenant(allowed) == {"claim": "deployed", "selector": "blocked"}
    assert east.get("PersistentVolumeClaim", "new-data", f"{unique}-claim")


def test_a_large_stray_file_is_named(lab, fleet, write_chart, unique):
    stray = {"dump.bin": random.Random(0).randbytes(1_000_000)}
    fleet.write(tenants(write_chart({"config.yaml": CONFIG}, files=stray), unique, "a"))
    [target] = fleet.json("plan").expect(3).json["targets"]
    assert target["reason"] == "ReleaseTooLarge"
    assert "largest files are dump.bin (976 KiB)" in target["message"]


def test_an_offline_cluster_is_named_and_the_rest_can_be_deployed(
    lab, fleet, write_chart, west, unique, tmp_path
):
    clusters = [{"name": name, "namespaces": [unique]} for name in ("east", "west")]
    fleet.write(tenants(write_chart({"config.yaml": CONFIG}), unique, clusters=clusters))
    with FaultProxy(lab, "east") as proxy:
        proxy.inject(DROP, times=None)
        env = {"KUBECONFIG": proxy.kubeconfig(tmp_path / "config")}
        result = fleet.json("run", "--skip-blocked", env=env).expect(1)
    assert result.states == {f"east/{unique}": "blocked", f"west/{unique}": "deployed"}
    assert result.targets[f"east/{unique}"]["reason"] == "Unreachable"
    assert west.get("ConfigMap", unique, unique)


def test_a_user_with_rights_in_a_namespace_deploys_there_and_is_told_what_else_is_lacking(
    fleet, write_chart, limited_user, unique, helm_major
):
    env = {"KUBECONFIG": limited_user([f"{unique}-mine", f"{unique}-greedy"])}
    chart = write_chart({"config.yaml": CONFIG, "role.yaml": when(".Values.wide", ROLE)})
    fleet.write(
        tenants(chart, unique, "mine", {"name": "greedy", "values": {"wide": 1}}, "foreign")
    )

    result = fleet.json("run", "--skip-blocked", env=env).expect(1)

    assert by_tenant(result, "reason") == {
        "mine": None,
        "greedy": "Forbidden",
        "foreign": "Forbidden",
    }
    assert by_tenant(result)["mine"] == "deployed"
    assert "create clusterroles" in by_tenant(result, "message")["greedy"]
