import pytest

from fleetdeploy.model.objects import Manifest, ObjectRef
from fleetdeploy.release import steps


def kinds_by_step(make, kinds):
    manifests = [Manifest(ObjectRef("", kind, "home", "a"), {}) for kind in kinds.split()]
    return [" ".join(m.ref.kind for m in step.manifests) for step in make(manifests)]


@pytest.mark.parametrize(
    "expected",
    [
        ["ServiceAccount Service", "Deployment"],
        ["NetworkPolicy", "ResourceQuota", "LimitRange", "ConfigMap", "Pod StatefulSet", "Job"],
        ["ServiceAccount", "Secret", "Deployment"],
        ["StorageClass", "PersistentVolumeClaim", "Deployment", "Widget"],
        # A post-renderer under Helm 3 can choose its own order.
        ["Deployment", "ConfigMap"],
    ],
)
def test_an_object_is_written_after_what_it_may_need(expected):
    assert kinds_by_step(steps.applying, " ".join(expected)) == expected


def test_a_service_does_not_wait_for_the_bindings_before_it():
    found = kinds_by_step(steps.applying, "Secret Role RoleBinding Service Deployment")
    assert found == ["Role Service", "Secret RoleBinding", "Deployment"]


def test_workloads_go_before_what_they_stand_on():
    found = kinds_by_step(steps.deleting, "ServiceAccount Service Deployment")
    assert found == ["Deployment", "Service ServiceAccount"]
