"""Kubernetes objects: their identity, their kinds, and their form in a chart."""

from dataclasses import dataclass, field
from typing import Any

Json = dict[str, Any]


@dataclass(frozen=True, slots=True)
class ObjectRef:
    """The identity of an object on one cluster. The API version is no part of it."""

    group: str
    kind: str
    namespace: str | None
    """None for a cluster-scoped object."""
    name: str

    def __str__(self) -> str:
        return f"{self.kind}/{self.name}"

    @property
    def group_kind(self) -> tuple[str, str]:
        """The API group and the kind."""
        return self.group, self.kind

    @property
    def with_namespace(self) -> str:
        """The kind, the name and any namespace, such as `Secret/tls in web`."""
        return f"{self} in {self.namespace}" if self.namespace else str(self)

    @property
    def sort_key(self) -> tuple[str, str, str, str]:
        """A key that sorts objects by kind, and then by name."""
        return self.kind, self.name, self.namespace or "", self.group


@dataclass(frozen=True, slots=True)
class Resource:
    """One version of one kind, as an API server serves it."""

    group: str
    version: str
    kind: str
    plural: str
    namespaced: bool

    @property
    def api_version(self) -> str:
        """The group and the version, as an object's `apiVersion` has them."""
        return f"{self.group}/{self.version}" if self.group else self.version

    @property
    def group_kind(self) -> tuple[str, str]:
        """The API group and the kind."""
        return self.group, self.kind

    def ref(self, name: str, namespace: str | None = None) -> ObjectRef:
        """Return the identity of an object of this kind."""
        return ObjectRef(self.group, self.kind, namespace if self.namespaced else None, name)

    def ref_of(self, live: Json) -> ObjectRef:
        """Return the identity of a live object of this kind."""
        return self.ref(live["metadata"]["name"], live["metadata"].get("namespace"))


@dataclass(frozen=True, slots=True)
class Hook:
    """When a hook runs, and when it is deleted."""

    events: frozenset[str]
    """Such as `pre-install`."""
    delete_policies: frozenset[str]
    order: tuple[int, str] = field(default=(0, ""), compare=False)
    """Its weight and its name, by which the hooks of one event are sorted."""
    position: int = field(default=0, compare=False)
    """Its place among the hooks of its record. The items of a List share one."""


@dataclass(frozen=True, slots=True)
class Manifest:
    """One object as a chart renders it. Targets may share a `body`, so never modify it."""

    ref: ObjectRef
    body: Json
    source: str = ""
    """The template file that made it."""
    hook: Hook | None = None

    @property
    def api_version(self) -> str:
        """The `apiVersion` that the chart has rendered."""
        return str(self.body.get("apiVersion", ""))

    @property
    def is_crd(self) -> bool:
        """Whether it is a CustomResourceDefinition."""
        return self.ref.group_kind == CRDS.group_kind

    def is_deleted_by(self, *policies: str) -> bool:
        """Tell whether it is a hook with any of these delete policies. Helm deletes no CRD hook."""
        if self.hook is None or self.is_crd:
            return False
        return not self.hook.delete_policies.isdisjoint(policies)


NAMESPACES = Resource("", "v1", "Namespace", "namespaces", False)
SECRETS = Resource("", "v1", "Secret", "secrets", True)
CONFIG_MAPS = Resource("", "v1", "ConfigMap", "configmaps", True)
PODS = Resource("", "v1", "Pod", "pods", True)
EVENTS = Resource("", "v1", "Event", "events", True)
VOLUME_CLAIMS = Resource("", "v1", "PersistentVolumeClaim", "persistentvolumeclaims", True)
VOLUMES = Resource("", "v1", "PersistentVolume", "persistentvolumes", False)
STATEFUL_SETS = Resource("apps", "v1", "StatefulSet", "statefulsets", True)
WORKLOADS = (
    Resource("apps", "v1", "Deployment", "deployments", True),
    STATEFUL_SETS,
    Resource("apps", "v1", "DaemonSet", "daemonsets", True),
)
REPLICA_SETS = Resource("apps", "v1", "ReplicaSet", "replicasets", True)
NODES = Resource("", "v1", "Node", "nodes", False)
AUTOSCALERS = Resource(
    "autoscaling", "v2", "HorizontalPodAutoscaler", "horizontalpodautoscalers", True
)
JOBS = Resource("batch", "v1", "Job", "jobs", True)
LEASES = Resource("coordination.k8s.io", "v1", "Lease", "leases", True)
CRDS = Resource(
    "apiextensions.k8s.io", "v1", "CustomResourceDefinition", "customresourcedefinitions", False
)
