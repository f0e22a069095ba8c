import pytest

from fleetdeploy.model.objects import ObjectRef
from fleetdeploy.rules.release import error_classes

KINDS = ("ConfigMap", "Service", "ServiceAccount", "NetworkPolicy", "Ingress")
REFS = [ObjectRef("", kind, "blue", "web") for kind in KINDS]


@pytest.mark.parametrize(
    ("message", "kind"),
    [
        ('Service "web" is invalid: spec.ports: Required value', "Service"),
        ('serviceaccounts "web" is forbidden: exceeded quota', "ServiceAccount"),
        ('networkpolicies.networking.k8s.io "web" is forbidden', "NetworkPolicy"),
        ('ingresses.networking.k8s.io "web" is forbidden', "Ingress"),
        ('cannot patch "web" with kind ServiceAccount: denied', "ServiceAccount"),
        ("server-side apply failed for object blue/web /v1, Kind=Service: denied", "Service"),
        ('Ingress "web" is invalid && ConfigMap "web" is invalid', "Ingress"),
        ('Service "web-2" is invalid', None),
        ('admission webhook "web" denied the request', None),
    ],
)
def test_the_object_that_helm_speaks_of_is_found(message, kind):
    found = error_classes.named_in(message, REFS)
    assert (found and found.kind) == kind


@pytest.mark.parametrize(
    ("message", "lost"),
    [
        ("Kubernetes cluster unreachable: connection refused", True),
        ('Post "https://127.0.0.1/api/v1/namespaces/blue/secrets": EOF', True),
        ("failed to create resource: etcdserver: leader changed", True),
        ("could not get information about the resource: Unauthorized", True),
        ('failed calling webhook "guard": connection refused', False),
        ("etcdserver: request is too large", False),
        ('Service "web" is invalid', False),
    ],
)
def test_lost_contact_is_told_from_a_refusal(message, lost):
    assert error_classes.lost_contact(message) is lost
