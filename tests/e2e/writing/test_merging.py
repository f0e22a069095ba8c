"""After an upgrade or its rollback, an object has what the chart renders and nothing it dropped."""

import base64

import pytest

from tests.support.cases import config_map, endings
from tests.support.crds import crd
from tests.support.one_run import OneRunPerHelm, once
from tests.support.operators import widget_crd
from tests.support.workloads import thing, workload

TCP, UDP = ({"name": name, "protocol": name.upper()} for name in ("tcp", "udp"))


def service(*ports):
    return thing("v1", "Service", "web", spec={"ports": [port | {"port": 443} for port in ports]})


def listening(*ports):
    return workload(container={"ports": [port | {"containerPort": 443} for port in ports]})


def autoscaler(kind):
    target = {"apiVersion": "apps/v1", "kind": kind, "name": "web"}
    spec = {"scaleTargetRef": target, "maxReplicas": 5}
    return thing("autoscaling/v2", "HorizontalPodAutoscaler", "web", spec=spec)


def secret(**strings):
    return thing("v1", "Secret", "keys", stringData=strings)


def widget(group, **spec):
    return thing(f"{group}/v1", "Widget", "main", spec=spec)


def before_and_after(group):
    three = {"replicas": 3}
    return {
        "ports": ([service(TCP, UDP), listening(TCP, UDP)], [service(TCP), listening(TCP)]),
        "scaled": ([workload(spec=three)], [workload(), autoscaler("Deployment")]),
        "scaled-by-others": ([workload("StatefulSet", spec=three)], [workload("StatefulSet")]),
        "woken": ([workload(spec={"replicas": 0})], [workload(), autoscaler("Deployment")]),
        "unscaled": ([workload(spec=three)], [workload()]),
        "secret": ([secret(a="1", b="2")], [secret(a="3")]),
        "edited": ([config_map("app", a="1", b="1")], [config_map("app", a="2")]),
        "recreated": ([workload()], [workload(spec={"strategy": {"type": "Recreate"}})]),
        "rolling": ([workload(spec={"strategy": {"type": "Recreate"}})], [workload()]),
        "on-delete": (
            [workload("StatefulSet")],
            [workload("StatefulSet", spec={"updateStrategy": {"type": "OnDelete"}})],
        ),
        "sourced": (
            [workload(volumes=[{"name": "files"}])],
            [workload(volumes=[{"name": "files", "downwardAPI": {}}])],
        ),
        "retyped": ([widget(group, flag=1, old="x")], [widget(group, flag=True)]),
    }


def look(cases, group):
    def spec(case, kind, name="web"):
        return cases.get(case, kind, name)["spec"]

    container = spec("ports", "Deployment")["template"]["spec"]["containers"][0]
    keys = cases.get("secret", "Secret", "keys")["data"]
    return {
        "service ports": [port["protocol"] for port in spec("ports", "Service")["ports"]],
        "container ports": [port["protocol"] for port in container["ports"]],
        "autoscaled by the chart": spec("scaled", "Deployment")["replicas"],
        "autoscaled by others": spec("scaled-by-others", "StatefulSet")["replicas"],
        "autoscaled from 0": spec("woken", "Deployment")["replicas"],
        "not autoscaled": spec("unscaled", "Deployment")["replicas"],
        "strings": {key: base64.b64decode(value).decode() for key, value in keys.items()},
        "edited": cases.get("edited", "ConfigMap", "app")["data"],
        "strategy": spec("recreated", "Deployment")["strategy"]["type"],
        "default strategy": spec("rolling", "Deployment")["strategy"]["type"],
        "update strategy": spec("on-delete", "StatefulSet")["updateStrategy"]["type"],
        "volume": sorted(spec("sourced", "Deployment")["template"]["spec"]["volumes"][0]),
        # To Python, 1 equals True.
        "retyped": repr(spec("retyped", f"Widget.{group}", "main")),
    }


UPGRADED_AND_RESTORED = {
    "service ports": (["TCP"], ["TCP", "UDP"]),
    "container ports": (["TCP"], ["TCP", "UDP"]),
    "autoscaled by the chart": (3, 3),
    "autoscaled by others": (3, 3),
    "autoscaled from 0": (1, 0),
    "not autoscaled": (1, 3),
    "strings": ({"a": "3"}, {"a": "1", "b": "2"}),
    "edited": ({"a": "2", "theirs": "1"}, {"a": "1", "b": "1", "theirs": "1"}),
    "strategy": ("Recreate", "RollingUpdate"),
    "default strategy": ("RollingUpdate", "Recreate"),
    "update strategy": ("OnDelete", "RollingUpdate"),
    "volume": (["downwardAPI", "name"], ["emptyDir", "name"]),
    "retyped": ("{'flag': True}", "{'flag': 1, 'old': 'x'}"),
}


class TestWhatAChartDrops(OneRunPerHelm):
    @once
    def upgraded(cases, east, unique):
        group = f"{unique}.example.com"
        east.apply(widget_crd(group))
        versions = before_and_after(group)
        cases.deploy({case: first for case, (first, _) in versions.items()})
        east.apply(autoscaler("StatefulSet"), cases.namespace("scaled-by-others"))
        east.patch("ConfigMap", "app", cases.namespace("edited"), {"data": {"theirs": "1"}})
        cases.deploy({case: second for case, (_, second) in versions.items()})
        return look(cases, group)

    @once
    def restored(upgraded, cases, unique):
        cases.run("rollback", "--yes")
        return look(cases, f"{unique}.example.com")

    @pytest.mark.parametrize("what", UPGRADED_AND_RESTORED)
    def test_an_upgrade(self, upgraded, what):
        assert upgraded[what] == UPGRADED_AND_RESTORED[what][0]

    @pytest.mark.parametrize("what", UPGRADED_AND_RESTORED)
    def test_its_rollback(self, restored, what):
        assert restored[what] == UPGRADED_AND_RESTORED[what][1]


class TestKindsThatDoNotFit(OneRunPerHelm):
    @once
    def installed(cases, east, unique, eventually):
        strict, gone = f"{unique}.example.com", f"gone.{unique}.example.com"
        east.apply(crd(strict, "size"))
        definition = east.apply(crd(gone, "size"))
        doomed = [config_map("app"), widget(gone, size=1)]
        first = {"built-in": [workload()], "custom": [widget(strict, size=1)]}
        cases.deploy(first | {"upgraded": doomed, "removed": doomed})
        name = definition["metadata"]["name"]
        east.delete("CustomResourceDefinition", name)
        eventually(lambda: not east.get("CustomResourceDefinition", name))

    @once
    def misspelled(installed, cases, unique, helm_major):
        built_in = workload(spec={"replica": 2}, container={"imagePullPolcy": "Always"})
        custom = widget(f"{unique}.example.com", sise=1, colour=2)
        cases.write({"built-in": [built_in], "custom": [custom]})
        return cases.run("plan", code=0 if helm_major == 3 else 3)

    @pytest.mark.parametrize(
        ("case", "fields"),
        [("built-in", ["spec.replica", "imagePullPolcy"]), ("custom", ["sise", "colour"])],
    )
    def test_the_plan_names_the_misspelled_fields(self, misspelled, helm_major, case, fields):
        target = misspelled[case]
        said = " ".join([target["message"] or "", *target["warnings"], *target["evidence"]])
        # Server-side apply refuses the object, and stops at the first such field of a mapping.
        names = all if helm_major == 3 else any
        assert names(field in said for field in fields), said

    @once
    def without_the_crd(installed, cases):
        upgraded = cases.deploy({"upgraded": [config_map("app")]})
        cases.write({"removed": []})
        return upgraded | cases.run("uninstall", "--yes")

    def test_a_release_outlives_the_crd_of_an_object(self, without_the_crd, cases):
        assert endings(without_the_crd) == {"upgraded": "deployed", "removed": "removed"}
        assert cases.statuses("upgraded") == ["superseded", "deployed"]
        assert (cases.statuses("removed"), cases.get("removed", "ConfigMap", "app")) == ([], None)


def test_a_service_that_would_stay_headless_is_blocked_until_it_is_deleted(cases, east):
    def service(**spec):
        return [thing("v1", "Service", "web", spec={"ports": [{"port": 80}], **spec})]

    cases.deploy({"a": service(clusterIP="None")})
    cases.write({"a": service()})
    assert endings(cases.run("run", code=3)) == {"a": "blocked ImmutableField"}
    east.delete("Service", "web", cases.namespace("a"))
    cases.run("run")
    assert cases.get("a", "Service", "web")["spec"]["clusterIP"] != "None"
