"""Ordinary charts whose objects are more than their manifests say."""

import base64

import pytest

from tests.support.cases import BROKEN, OBJECTS, config_map, endings, hook
from tests.support.crds import crd
from tests.support.one_run import OneRunPerHelm, once
from tests.support.tenants import tenants
from tests.support.workloads import claim, thing, workload

MOUNT = [{"name": "data", "persistentVolumeClaim": {"claimName": "data"}}]
ON_INSTALL = {"helm.sh/hook": "pre-install"}
LOOKUP = """\
{{- $kind := list "apiextensions.k8s.io/v1" "CustomResourceDefinition" }}
{{- $one := lookup (first $kind) (last $kind) "" "widgets.GROUP" }}
{{- $all := toJson (lookup (first $kind) (last $kind) "" "") }}
{{- if not (and $one (contains "widgets.GROUP" $all)) }}{{ fail "the CRD is missing" }}{{ end }}
"""


def secret(name="db", annotations=None, **strings):
    return thing("v1", "Secret", name, annotations, stringData=strings)


def password(cases, case):
    return base64.b64decode(cases.get(case, "Secret", "db")["data"]["password"]).decode()


def autoscaler(version):
    target = {"apiVersion": "apps/v1", "kind": "Deployment", "name": "web"}
    spec = {"scaleTargetRef": target, "maxReplicas": 3}
    return thing(f"autoscaling/{version}", "HorizontalPodAutoscaler", "web", spec=spec)


class TestUpgrades(OneRunPerHelm):
    @once
    def upgraded(cases, east):
        def namespace(**labels):
            made = thing("v1", "Namespace", cases.namespace("namespace"))
            made["metadata"]["labels"] = labels
            return [made]

        lasting = thing("v1", "ConfigMap", "env", {"helm.sh/hook": "pre-install,pre-upgrade"})
        using = [lasting, workload(container={"envFrom": [{"configMapRef": {"name": "env"}}]})]
        bare = {"metadata": {"name": "db"}, "stringData": {"password": "listed"}}
        cases.deploy(
            {
                "version": [workload(), autoscaler("v1")],
                "namespace": namespace(changed="1", dropped="1"),
                "hook": using,
                "account": [
                    thing("v1", "ServiceAccount", "own"),
                    workload(serviceAccountName="own"),
                ],
            }
        )
        east.delete("ConfigMap", "env", cases.namespace("hook"))
        return cases.deploy(
            {
                "version": [workload(), autoscaler("v2")],
                "namespace": namespace(changed="2"),
                "hook": using,
                "account": [workload()],
                "list": [{"apiVersion": "v1", "kind": "SecretList", "items": [bare]}],
            }
        )

    def test_an_object_can_change_its_api_version(self, upgraded):
        assert upgraded["version"]["state"] == "deployed"

    def test_a_chart_can_change_and_drop_its_namespaces_labels(self, upgraded, cases, east):
        labels = east.get("Namespace", cases.namespace("namespace"))["metadata"]["labels"]
        assert (labels["changed"], labels.get("dropped")) == ("2", None)

    def test_a_chart_can_stop_naming_a_service_account(self, upgraded, cases):
        pod = cases.get("account", "Deployment", "web")["spec"]["template"]["spec"]
        assert "serviceAccountName" not in pod

    def test_the_items_of_a_list_take_its_kind(self, upgraded, cases):
        assert password(cases, "list") == "listed"

    def test_a_hook_that_pods_need_is_made_again(self, upgraded, cases):
        assert upgraded["hook"]["action"] == "repair"
        assert cases.get("hook", "ConfigMap", "env")


def test_the_install_after_a_failed_one_keeps_the_hooks_that_hold_or_open_data(cases):
    def charts(generated, image):
        hooked = claim()
        hooked["metadata"]["annotations"] = ON_INSTALL
        key, seed = secret("db", ON_INSTALL, password=generated), hook("post-install", image)
        return {
            "password": [key, claim(), workload(volumes=MOUNT), seed],
            "claim": [hooked, workload(volumes=MOUNT), seed],
            "stateless": [key, seed, {"rollout": {"onFailure": "keep"}}],
        }

    def uid():
        return cases.get("claim", "PersistentVolumeClaim", "data")["metadata"]["uid"]

    cases.deploy(charts("first", "crash"), code=1)
    before = uid()
    assert set(endings(cases.deploy(charts("second", "app:1"))).values()) == {"deployed"}
    assert (password(cases, "password"), password(cases, "stateless")) == ("first", "second")
    assert uid() == before


def test_a_rollback_loses_nothing_that_was_put_into_a_secret(cases, east):
    kept = secret("db", {"helm.sh/resource-policy": "keep"}, password="first")
    cases.deploy({"renamed": [secret(), workload()], "once": [kept, workload()]})
    for case in ("renamed", "once"):
        east.patch("Secret", "db", cases.namespace(case), {"stringData": {"password": "live"}})

    targets = cases.deploy({"renamed": [secret("other"), BROKEN], "once": [BROKEN]}, code=1)
    assert {target["state"] for target in targets.values()} == {"rolled-back"}
    assert (password(cases, "renamed"), password(cases, "once")) == ("live", "live")


def test_lookup_sees_the_charts_own_crds(fleet, write_chart, east, unique):
    group = f"{unique}.example.com"
    templates = {"a.yaml": config_map("a"), "guard.yaml": LOOKUP.replace("GROUP", group)}
    fleet.write(tenants(write_chart(templates, files={"crds/w.yaml": crd(group)}), unique, "a"))
    assert set(fleet.json("run").expect(0).states.values()) == {"deployed"}


def test_an_object_that_has_gone_and_becomes_a_hook_is_not_deleted_as_dropped(cases, east):
    cases.deploy({"a": [config_map("app"), thing("v1", "ServiceAccount", "app")]})
    east.delete("ServiceAccount", "app", cases.namespace("a"))
    as_hook = thing("v1", "ServiceAccount", "app", {"helm.sh/hook": "pre-upgrade"})
    cases.deploy({"a": [config_map("app"), as_hook]})
    assert cases.get("a", "ServiceAccount", "app")


MUTABLE = [config_map("app", a="1"), secret(a="1"), workload()]


class TestFailedUpgrades(OneRunPerHelm):
    @once
    def failed(cases):
        def hooked(body):
            notes = {"helm.sh/hook": "post-install,post-upgrade"}
            return [body | {"metadata": body["metadata"] | {"annotations": notes}}]

        frozen = [body | {"immutable": True} for body in (config_map("app", a="2"), secret(a="2"))]
        cases.deploy({"hook": hooked(workload()), "frozen": MUTABLE})
        return cases.deploy({"hook": hooked(BROKEN), "frozen": [*frozen, BROKEN]}, code=1)

    @pytest.mark.parametrize("case", ["hook", "frozen"])
    def test_the_workload_goes_back(self, failed, cases, case):
        assert endings(failed)[case] == "rolled-back InvalidImageName"
        assert cases.image(case) == "app:1"

    def test_immutable_data_stays_and_is_named(self, failed, cases):
        assert cases.get("frozen", "ConfigMap", "app")["data"] == {"a": "2"}
        assert "Secret/db cannot go back in full" in str(failed["frozen"])

    def test_the_old_inputs_do_not_pass_for_unchanged(self, failed, cases):
        again = cases.deploy({"frozen": MUTABLE}, code=3)
        assert endings(again) == {"frozen": "blocked ImmutableField"}


def test_the_plan_blocks_what_the_server_will_never_take(cases, east, write_chart, unique):
    group = f"{unique}.example.com"
    east.apply(crd(group))
    newer = {"crds/widgets.yaml": crd(group, versions=("v2", "v1"))}
    write_chart(OBJECTS, name=unique, files=newer)
    greedy = {"resources": {"limits": {"memory": "1 GB"}}}
    charts = {
        "base64": [thing("v1", "Secret", "db", data={"password": "not base64!"})],
        "quantity": [workload(container=greedy)],
        "version": [thing(f"{group}/v2", "Widget", "main")],
    }
    blocked = cases.deploy(charts, code=3)
    assert endings(blocked) == {
        "base64": "blocked Rejected",
        "quantity": "blocked Rejected",
        "version": "blocked ApiNotServed",
    }
    assert "helm.crds: apply" in blocked["version"]["hint"]
