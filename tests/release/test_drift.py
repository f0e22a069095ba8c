import pytest

from fleetdeploy.model.objects import Manifest, ObjectRef
from fleetdeploy.objects.fields import dotted
from fleetdeploy.release import drift

PEM, OTHER_PEM = "LS0tLS1CRUdJTiBh", "LS0tLS1CRUdJTiBi"
INJECTED = {"metadata": {"annotations": {"cert-manager.io/inject-ca-from": "blue/web"}}}
AGGREGATED = {"aggregationRule": {"clusterRoleSelectors": [{}]}}
RULES = {"rules": [{"verbs": ["get"]}]}


def trusting(bundle):
    return {"webhooks": [{"name": "a", "clientConfig": {"caBundle": bundle}}]}


def tolerating(*keys):
    return {"spec": {"tolerations": [{"key": key} for key in keys]}}


def manifest(kind, body, group=""):
    return Manifest(ObjectRef(group, kind, "blue", "web"), body)


@pytest.mark.parametrize(
    ("kind", "chart", "live", "drifted"),
    [
        ("ValidatingWebhookConfiguration", trusting("Cg=="), trusting(PEM), False),
        ("ValidatingWebhookConfiguration", trusting(PEM) | INJECTED, trusting(OTHER_PEM), False),
        ("ValidatingWebhookConfiguration", trusting(PEM), trusting(OTHER_PEM), True),
        ("ClusterRole", {"rules": []} | AGGREGATED, RULES, False),
        ("ClusterRole", {"rules": []}, RULES, True),
        ("ServiceAccount", {"imagePullSecrets": []}, {"imagePullSecrets": [{"a": "b"}]}, False),
        ("Pod", tolerating("own"), tolerating("own", "not-ready"), False),
        ("Pod", tolerating("own"), tolerating("not-ready", "unreachable"), True),
        ("Service", {"ports": [{"nodePort": 0}]}, {"ports": [{"nodePort": 30001}]}, False),
        ("Service", {"ports": [{"nodePort": 30000}]}, {"ports": [{"nodePort": 30001}]}, True),
    ],
)
def test_what_a_controller_fills_in_is_no_drift(kind, chart, live, drifted):
    assert any(drift.drifted(manifest(kind, chart), chart | live)) is drifted


@pytest.mark.parametrize(("scaled", "drifted"), [("web", False), ("other", True)])
def test_replicas_belong_to_the_autoscaler_that_names_the_workload(scaled, drifted):
    target = {"apiVersion": "apps/v1", "kind": "Deployment", "name": scaled}
    autoscaler = {"metadata": {"namespace": "blue"}, "spec": {"scaleTargetRef": target}}
    web = manifest("Deployment", {"spec": {"replicas": 1}}, "apps")
    found = drift.drifted(web, {"spec": {"replicas": 5}}, [autoscaler])
    assert any(found) is drifted


APP = {"name": "app", "image": "app:1"}
POD = manifest("Pod", {"spec": {"containers": [APP]}})
EDITED, SIDECAR = {**APP, "image": "app:2"}, {"name": "proxy", "image": "proxy:1"}
WITH_VARIABLE = {**APP, "env": [{"name": "DEBUG", "value": "1"}]}
WHOLE = {".": {}, "f:name": {}}


def owning(manager, container, fields):
    containers = {f'k:{{"name":"{container}"}}': fields}
    return {"manager": manager, "fieldsV1": {"f:spec": {"f:containers": containers}}}


@pytest.mark.parametrize(
    ("containers", "entry", "expected"),
    [
        ([EDITED], owning("kubectl-set", "app", {"f:image": {}}), ["[app].image"]),
        ([EDITED], owning("some-script", "app", {"f:image": {}}), ["[app].image"]),
        ([EDITED], owning("image-controller", "app", {"f:image": {}}), []),
        ([EDITED], owning("helm", "app", {"f:image": {}}), []),
        ([EDITED], None, ["[app].image"]),
        ([{"name": "app"}], owning("helm", "app", WHOLE), ["[app].image"]),
        ([{"name": "app"}], owning("helm", "app", {"f:image": {}}), []),
        ([APP, SIDECAR], owning("kubectl-edit", "proxy", WHOLE), ["[proxy]"]),
        ([SIDECAR, APP], None, []),
        ([APP, SIDECAR], owning("helm", "proxy", WHOLE), []),
        ([APP, SIDECAR], owning("mesh-operator", "proxy", WHOLE), []),
        ([APP, SIDECAR], owning("kubectl-set", "proxy", {"f:image": {}}), []),
        (
            [WITH_VARIABLE],
            owning("kubectl-set", "app", {"f:env": {'k:{"name":"DEBUG"}': WHOLE}}),
            ["[app].env[DEBUG]"],
        ),
        ([WITH_VARIABLE], owning("kubectl-set", "app", {"f:env": {}}), []),
        ([WITH_VARIABLE], owning("Reloader", "app", {"f:env": {'k:{"name":"DEBUG"}': WHOLE}}), []),
        (
            [{**APP, "envFrom": [{"secretRef": {"name": "debug"}}]}],
            owning("kubectl-edit", "app", {"f:envFrom": {}}),
            ["[app].envFrom"],
        ),
    ],
)
def test_who_wrote_a_field_decides_whether_it_is_drift(containers, entry, expected):
    live = {
        "metadata": {"managedFields": [entry] * bool(entry)},
        "spec": {"containers": containers},
    }
    assert [dotted(each.path[2:]) for each in drift.drifted(POD, live)] == expected


@pytest.mark.parametrize(("manager", "drifted"), [("kubectl", True), ("night-shift", False)])
def test_what_scales_a_workload_is_an_autoscaler_unless_it_is_a_persons_tool(manager, drifted):
    entry = {"manager": manager, "subresource": "scale", "fieldsV1": {"f:spec": {"f:replicas": {}}}}
    live = {"metadata": {"managedFields": [entry]}, "spec": {"replicas": 5}}
    web = manifest("Deployment", {"spec": {"replicas": 1}}, "apps")
    assert any(drift.drifted(web, live)) is drifted


@pytest.mark.parametrize(("manager", "drifted"), [("kubectl-edit", True), ("helm", False)])
def test_the_variables_of_a_custom_resource_may_have_one_owner(manager, drifted):
    entry = {"manager": manager, "fieldsV1": {"f:spec": {"f:containers": {}}}}
    live = {"metadata": {"managedFields": [entry]}, "spec": {"containers": [WITH_VARIABLE]}}
    assert any(drift.drifted(manifest("Store", POD.body, "example.org"), live)) is drifted


def test_a_null_in_string_data_is_stored_empty_and_is_no_drift():
    secret = manifest("Secret", {"stringData": {"password": None}})
    assert not any(drift.drifted(secret, {"data": {"password": ""}}))
