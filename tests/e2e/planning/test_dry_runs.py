"""The plan's verdict on an object is the one that Helm then gets from the server."""

import pytest

from tests.support.one_run import OneRun, OneRunPerHelm, once
from tests.support.policies import deny_creating
from tests.support.tenants import CONFIG, by_tenant, tenants
from tests.support.workloads import thing

LISTED = "{{- range .Values.objects }}\n---\n{{ . }}\n{{- end }}\n"
NO_WAIT = {"wait": False}


def deployment(container="", spec=""):
    return f"""{{apiVersion: apps/v1, kind: Deployment, metadata: {{name: web}}, spec: {{
      replicas: 0, selector: {{matchLabels: {{app: web}}}}, {spec}
      template: {{metadata: {{labels: {{app: web}}}},
        spec: {{containers: [{{name: app, image: "app:1", {container}}}]}}}}}}}}"""


def pod(image="app:1", more=""):
    return f"""{{apiVersion: v1, kind: Pod, metadata: {{name: web}},
      spec: {{containers: [{{name: app, image: "{image}", {more}}}]}}}}"""


def service(*ports):
    listed = ", ".join(ports)
    return (
        f"{{apiVersion: v1, kind: Service, metadata: {{name: web}}, spec: {{ports: [{listed}]}}}}"
    )


def stateful_set(service_name):
    found = deployment(spec=f"serviceName: {service_name},")
    return found.replace("Deployment", "StatefulSet")


def hook(suspend="false"):
    return f"""{{apiVersion: batch/v1, kind: Job,
      metadata: {{name: first, annotations: {{helm.sh/hook: pre-upgrade}}}},
      spec: {{suspend: {suspend}, template: {{spec: {{
        restartPolicy: Never, containers: [{{name: app, image: "app:1"}}]}}}}}}}}"""


def write(fleet, chart, unique, objects, **top):
    entries = ({"name": name, "values": {"objects": each}} for name, each in objects.items())
    fleet.write(tenants(chart, unique, *entries, health=NO_WAIT, **top))


NO_VOLUME = deployment("volumeMounts: [{name: absent, mountPath: /data}]")
PROBED = deployment('readinessProbe: {exec: {command: ["true"]}}')
TCP, UDP = "{name: tcp, port: 53}", "{name: udp, port: 53, protocol: UDP}"
# The objects before and after, and the Helm majors that fail. With none before, it is an install.
CHANGES = {
    "mount": ([], [NO_VOLUME], {3, 4}),
    "null": ([], ["{apiVersion: GROUP/v1, kind: Widget, metadata: {name: w}, spec: {a: }}"], {4}),
    "twice": ([], [deployment("env: [{name: A, value: a}, {name: A, value: b}]")], {4}),
    "misspelt": ([], [deployment(spec="replica: 1,")], {4}),
    "recreate": ([deployment()], [deployment(spec="strategy: {type: Recreate},")], set()),
    "image": ([pod()], [pod("app:2")], set()),
    "args": ([pod()], [pod(more="args: [more]")], {3, 4}),
    "port": ([service("{name: a, port: 80}")], [service("{name: a, port: 81}")], set()),
    "protocols": ([service(TCP, UDP)], [service(TCP, UDP), deployment()], set()),
    "edited": ([PROBED], [PROBED, service(TCP)], {3, 4}),
}


class TestThePlanAgreesWithHelm(OneRunPerHelm):
    @once
    def results(fleet, write_chart, east, unique, eventually):
        group, chart = f"{unique}.example.org", write_chart({"all.yaml": LISTED, "c.yaml": CONFIG})
        east.apply(f"""{{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition,
          metadata: {{name: widgets.{group}}},
          spec: {{group: {group}, scope: Namespaced, names: {{kind: Widget, plural: widgets}},
            versions: [{{name: v1, served: true, storage: true, schema: {{openAPIV3Schema: {{
              type: object,
              properties: {{spec: {{type: object, properties: {{a: {{type: object}}}}}}}}
            }}}}}}]}}}}""")
        before = {name: old for name, (old, _, _) in CHANGES.items() if old}
        namespaces = [f"{unique}-{name}" for name in before]
        for namespace in namespaces:
            east.create_namespace(namespace)
        eventually(lambda: all(east.get("ServiceAccount", "default", n) for n in namespaces))
        write(fleet, chart, unique, before)
        fleet.run("run").expect(0)
        by_hand = {"name": "app", "image": "app:1", "readinessProbe": {"tcpSocket": {"port": 80}}}
        edit = {"spec": {"template": {"spec": {"containers": [by_hand]}}}}
        east.patch("Deployment", "web", f"{unique}-edited", edit)

        after = {k: [o.replace("GROUP", group) for o in new] for k, (_, new, _) in CHANGES.items()}
        write(fleet, chart, unique, after)
        planned = fleet.json("plan").expect(3)
        rollout = {"preflight": "warn", "onFailure": "keep", "maxFailures": "100%"}
        write(fleet, chart, unique, after, rollout=rollout)
        return planned, fleet.json("run").expect(1)

    @pytest.mark.parametrize("tenant", CHANGES)
    def test_it_blocks_what_helm_fails_on_and_nothing_else(self, results, helm_major, tenant):
        planned, forced = results
        fails = helm_major in CHANGES[tenant][2]
        assert (by_tenant(planned)[tenant] == "blocked") is fails
        assert by_tenant(forced)[tenant] == ("failed" if fails else "deployed")

    def test_preflight_warn_shows_the_refusal(self, results):
        warnings = by_tenant(results[1], "warnings")["mount"]
        assert any("`preflight: warn`" in each and "volumeMounts" in each for each in warnings)


def quota(count):
    hard = f"{{hard: {{services: {count}}}}}"
    return f"{{apiVersion: v1, kind: ResourceQuota, metadata: {{name: own}}, spec: {hard}}}"


class TestWhatTheReleaseChangesFirst(OneRun):
    @once
    def chart(fleet, write_chart, east, unique, eventually):
        chart = write_chart({"all.yaml": LISTED})
        before = {"raised": [quota(0)], "full": [quota(0)]}
        before |= {name: [stateful_set("a")] for name in ("hook", "plain", "malformed")}
        write(fleet, chart, unique, before)
        fleet.run("run").expect(0)
        namespaces = [f"{unique}-raised", f"{unique}-full"]
        eventually(lambda: all(east.get("ResourceQuota", "own", n)["status"] for n in namespaces))
        return chart

    @once
    def planned(chart, fleet, unique):
        after = {
            "raised": [quota(1), service(TCP)],
            "full": [quota(0), service(TCP)],
            "hook": [stateful_set("b"), hook()],
            "plain": [stateful_set("b")],
            "malformed": [NO_VOLUME, hook()],
        }
        write(fleet, chart, unique, after)
        return fleet.json("plan").expect(3)

    @once
    def recreated(planned, chart, fleet, east, unique, eventually):
        """The lab's pods run nothing, so the test does the hook's work while the hook waits."""
        write(fleet, chart, unique, {"hook": [stateful_set("b"), hook(suspend="true")]})
        running, namespace = fleet.start("run"), f"{unique}-hook"
        eventually(lambda: east.get("Job", "first", namespace))
        east.delete("StatefulSet", "web", namespace)
        east.patch("Job", "first", namespace, {"spec": {"suspend": False}})
        return running.finish()

    @pytest.mark.parametrize(
        ("tenant", "first"), [("raised", "ResourceQuota/own"), ("hook", "Job/first")]
    )
    def test_a_refusal_that_it_may_lift_is_a_warning(self, planned, tenant, first):
        assert by_tenant(planned, "reason")[tenant] is None
        [warning] = by_tenant(planned, "warnings")[tenant]
        assert warning.startswith(f"not checked yet, as {first} comes first")

    @pytest.mark.parametrize(
        ("tenant", "reason"),
        [("full", "Rejected"), ("plain", "ImmutableField"), ("malformed", "Rejected")],
    )
    def test_a_certain_one_blocks(self, planned, tenant, reason):
        assert by_tenant(planned, "reason")[tenant] == reason

    def test_a_full_quota_is_not_taken_for_a_missing_right(self, planned):
        assert "ResourceQuota" in by_tenant(planned, "hint")["full"]

    def test_a_hook_can_recreate_a_stateful_set(self, recreated, east, unique):
        recreated.expect(0)
        assert east.get("StatefulSet", "web", f"{unique}-hook")["spec"]["serviceName"] == "b"


class TestAPolicyThatQuotesOtherTrouble(OneRun):
    @once
    def result(fleet, write_chart, east, unique):
        rule = {"apiGroups": [""], "resources": ["configmaps"], "resourceNames": [unique]}
        sample, message = thing("v1", "ConfigMap", unique), "label owner not found: no such host"
        deny_creating(east, unique, rule, sample, f"{unique}-old", message)
        fleet.write(tenants(write_chart({"config.yaml": CONFIG}), unique, "old", "new"))
        return fleet.json("run", "--skip-blocked").expect(1)

    def test_it_blocks_where_it_can_be_asked(self, result):
        assert by_tenant(result)["old"] == "blocked"
        assert by_tenant(result, "reason")["old"] == "Rejected"

    def test_in_a_new_namespace_it_is_a_rejection_and_undone(self, result, east, unique):
        assert by_tenant(result)["new"] == "rolled-back"
        assert by_tenant(result, "reason")["new"] == "Rejected"
        assert not east.releases(f"{unique}-new")
