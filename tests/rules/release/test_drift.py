import pytest

from fleetdeploy.model.objects import Manifest, ObjectRef
from fleetdeploy.rules.release import drift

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
    found = drift.drifted(web, {"spec": {"replicas": 5}}, drift.scaled_by([autoscaler]))
    assert any(found) is drifted
