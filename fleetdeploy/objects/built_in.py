"""The API groups and kinds that Kubernetes itself serves."""

from fleetdeploy.model.discovery import Discovery
from fleetdeploy.model.objects import Resource

# The API groups with a dot in their name for which Helm has Go types. It has none for the Gateway
# API, although that also ends in k8s.io.
_BUILT_IN_GROUPS = {
    f"{name}.k8s.io"
    for name in (
        "admissionregistration",
        "apiextensions",
        "certificates",
        "coordination",
        "discovery",
        "events",
        "flowcontrol.apiserver",
        "networking",
        "node",
        "rbac.authorization",
        "resource",
        "scheduling",
        "storage",
    )
}


_CLUSTER_SCOPED = {
    "": "Namespace Node PersistentVolume",
    "admissionregistration.k8s.io": "MutatingAdmissionPolicy MutatingAdmissionPolicyBinding "
    "MutatingWebhookConfiguration ValidatingAdmissionPolicy ValidatingAdmissionPolicyBinding "
    "ValidatingWebhookConfiguration",
    "apiextensions.k8s.io": "CustomResourceDefinition",
    "apiregistration.k8s.io": "APIService",
    "certificates.k8s.io": "CertificateSigningRequest ClusterTrustBundle",
    "flowcontrol.apiserver.k8s.io": "FlowSchema PriorityLevelConfiguration",
    "networking.k8s.io": "IngressClass IPAddress ServiceCIDR",
    "node.k8s.io": "RuntimeClass",
    "policy": "PodSecurityPolicy",
    "rbac.authorization.k8s.io": "ClusterRole ClusterRoleBinding",
    "resource.k8s.io": "DeviceClass ResourceSlice",
    "scheduling.k8s.io": "PriorityClass",
    "storage.k8s.io": "CSIDriver CSINode StorageClass VolumeAttachment VolumeAttributesClass",
}

SCOPES = Discovery(
    Resource(group, "", kind, "", namespaced=False)
    for group, kinds in _CLUSTER_SCOPED.items()
    for kind in kinds.split()
)
"""Stands in for a cluster's discovery, and knows only which built-in kinds have no namespace."""


def is_built_in(group: str) -> bool:
    """Tell whether an API group is one of Kubernetes's own."""
    return "." not in group or group in _BUILT_IN_GROUPS
