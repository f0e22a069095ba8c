"""A loaded inventory: every layer applied, every expression resolved, every path absolute.

Durations are seconds. Fields that can hold a secret stay out of `repr`.
"""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Any, Literal

from fleetdeploy.model import target_ids
from fleetdeploy.model.objects import ObjectRef
from fleetdeploy.model.release import ReleaseId
from fleetdeploy.model.rollout import Rollout, Schedule, Window

DriftPolicy = Literal["ignore", "report", "repair"]
OnFailure = Literal["rollback", "keep"]
PreflightPolicy = Literal["block", "warn"]
HookTiming = Literal["immediate", "after-ready"]
Driver = Literal["secret", "configmap"]
CrdPolicy = Literal["create", "apply", "skip"]
NotifyWhen = Literal["failed", "succeeded", "deferred", "drifted"]

DEFAULT_STATE_NAMESPACE = "fleetdeploy"
DEFAULT_DRIVER: Driver = "secret"
ANY_VALUE = "*"
"""The placeholder for a label whose value comes from a namespace that has not been listed yet."""

PatchBody = dict[str, Any] | list[dict[str, Any]]


@dataclass(frozen=True, slots=True)
class HealthRule:
    """A user's rule for a kind's health, in CEL.

    As in Flux, the rule applies to every API version of the kind.
    """

    group: str
    kind: str | None
    """None for every kind of the group."""
    current: str
    failed: str | None = None
    in_progress: str | None = None

    @property
    def group_kind(self) -> tuple[str, str | None]:
        """The API group and the kind that it judges."""
        return self.group, self.kind


@dataclass(frozen=True, slots=True)
class ChartSource:
    """Where a chart comes from, and how to log in there."""

    kind: Literal["folder", "archive", "url", "repo", "alias", "oci"]
    location: str
    """A path, the URL of an archive or a repository, `alias/name`, or `oci://...`."""
    name: str | None = None
    """The chart's name in a `repo`."""
    version: str | None = None
    """A version or a range. None means the newest, or whatever a local chart holds."""
    username: str | None = None
    password: str | None = field(default=None, repr=False)
    ca_file: Path | None = None
    cert_file: Path | None = None
    key_file: Path | None = None
    keyring: Path | None = None
    plain_http: bool = False

    @property
    def tls_files(self) -> dict[str, Path | None]:
        """Its certificate files, by their keys in an inventory and in Helm's repositories.yaml."""
        return {"caFile": self.ca_file, "certFile": self.cert_file, "keyFile": self.key_file}

    @property
    def is_local(self) -> bool:
        """Whether the chart is on this machine."""
        return self.kind in ("folder", "archive")

    @property
    def short_name(self) -> str:
        """The chart's name as far as it shows without a download, and without a URL's query."""
        return self.name or Path(self.location.partition("?")[0]).name


NO_CHART = ChartSource("folder", "")
"""The placeholder for a chart that has not been worked out."""


@dataclass(frozen=True, slots=True)
class PrintedKubeconfig:
    """A kubeconfig that a command has printed."""

    origin: str
    """For messages: the command that printed it."""
    file: Path
    """The file that gives the command. Paths in the kubeconfig are relative to its folder."""
    content: bytes = field(repr=False)


@dataclass(frozen=True, slots=True)
class KubeconfigAccess:
    """Access to a cluster through a kubeconfig's context."""

    context: str
    files: tuple[Path, ...] = ()
    """Empty means $KUBECONFIG, then ~/.kube/config."""
    printed: PrintedKubeconfig | None = None
    """If set, it is used in place of any file."""


@dataclass(frozen=True, slots=True)
class DirectAccess:
    """Access to a cluster by its address and a token."""

    server: str
    token: str | None = field(default=None, repr=False)
    ca_file: Path | None = None
    ca_data: str | None = None
    """PEM, or PEM in base64."""


@dataclass(frozen=True, slots=True)
class InClusterAccess:
    """Access to a cluster as the service account of the pod that we run in."""


Access = KubeconfigAccess | DirectAccess | InClusterAccess


def with_cluster(labels: Mapping[str, str], cluster: str) -> dict[str, str]:
    """Return labels with the built-in `cluster` label, as selectors see them."""
    return {**labels, "cluster": cluster}


def with_any_value(labels: Mapping[str, str], keys: Iterable[str]) -> dict[str, str]:
    """Return labels in which these keys have `ANY_VALUE`."""
    return {**labels, **dict.fromkeys(keys, ANY_VALUE)}


@dataclass(frozen=True, slots=True)
class Cluster:
    """A cluster of the inventory."""

    name: str
    access: Access
    windows: tuple[Window, ...] = ()
    labels: Mapping[str, str] = field(default_factory=dict, compare=False)
    live_labels: tuple[str, ...] = ()
    """The keys of the labels that come from the cluster's live namespaces."""

    @property
    def selector_labels(self) -> dict[str, str]:
        """The labels that selectors see, including `cluster`."""
        return with_cluster(self.labels, self.name)

    @property
    def possible_labels(self) -> dict[str, str]:
        """Its targets' labels before its namespaces are listed, with `ANY_VALUE` for live ones."""
        return with_any_value(self.selector_labels, self.live_labels)


@dataclass(frozen=True, slots=True)
class ObjectPattern:
    """An entry of `shared` or `health.ignore`. Kind and name may be globs."""

    kind: str
    name: str = "*"

    def matches(self, ref: ObjectRef) -> bool:
        """Tell whether an object has this kind and name."""
        return fnmatchcase(ref.kind, self.kind) and fnmatchcase(ref.name, self.name)


@dataclass(frozen=True, slots=True)
class HealthPolicy:
    """How a target's health is judged."""

    wait: bool = True
    ignore: tuple[ObjectPattern, ...] = ()
    settle: float = 10
    """How long to keep watching a change whose health no probe or operator reports."""
    rules: tuple[HealthRule, ...] = ()
    """The rules of all layers, in their order."""


@dataclass(frozen=True, slots=True)
class ValuesLayer:
    """One `helm -f` file. A user's file is kept byte for byte."""

    origin: str
    """For messages only: a file name, or where in the inventory the values stand."""
    content: bytes = field(repr=False)
    written: bytes | None = field(default=None, repr=False, compare=False)
    """The content before its expressions were filled in, if it has any."""


@dataclass(frozen=True, slots=True)
class Patch:
    """A change to the rendered objects of one kind."""

    kind: str
    name: str | None
    """A glob. None matches every name."""
    body: PatchBody = field(repr=False)
    """A mapping is a strategic merge patch, and a list is a JSON patch.

    Targets share it, so it must not be changed in place. It may hold secrets.
    """
    file: str
    """The inventory file that defines the patch. Like `line`, it is only for messages."""
    line: int | None
    written: tuple[str, str | None, PatchBody] | None = field(
        default=None, repr=False, compare=False
    )
    """The definition before its expressions were filled in."""

    @property
    def definition(self) -> tuple[str, str | None, PatchBody]:
        """The kind, name and body, which decide the patch's effect and go into digests."""
        return self.kind, self.name, self.body


@dataclass(frozen=True, slots=True)
class HelmOptions:
    """The inventory's `helm` settings."""

    binary: str | None = None
    driver: Driver = DEFAULT_DRIVER
    history_max: int = 10
    create_namespace: bool = True
    crds: CrdPolicy = "create"
    """What becomes of the chart's `crds/` folder."""
    no_hooks: bool = False
    force_conflicts: bool = False
    post_renderer: tuple[str, ...] = ()
    """A program and its arguments, under either major version of Helm."""

    @property
    def skip_crds(self) -> bool:
        """Whether the chart's `crds/` folder is left out."""
        return self.crds == "skip"

    @property
    def portable_post_renderer(self) -> tuple[str, ...]:
        """The post-renderer's words without their folders, which differ between machines."""
        return tuple(word.rpartition("/")[2] for word in self.post_renderer)


@dataclass(frozen=True, slots=True)
class NamespaceMetadata:
    """The labels and annotations that a target's namespace should have."""

    labels: Mapping[str, str] = field(default_factory=dict)
    annotations: Mapping[str, str] = field(default_factory=dict)

    @property
    def fields(self) -> dict[str, Mapping[str, str]]:
        """The labels and annotations as fields of `metadata`, leaving out an empty one."""
        both = {"labels": self.labels, "annotations": self.annotations}
        return {name: entries for name, entries in both.items() if entries}


@dataclass(frozen=True, slots=True)
class Target:
    """One release in one namespace of one cluster, with all its settings."""

    cluster: str
    namespace: str
    release: str | None = None
    """None until the chart has been fetched, when it defaults to the chart's name."""
    chart_version: str | None = None
    """Replaces the version of its `chart`."""
    key: str | None = None
    """Which of a stack's releases it is. None in an inventory with one `chart`."""
    per_cluster: bool = False
    needs: tuple[str, ...] = ()
    """The ids of the targets that must be healthy first. All are on its own cluster."""
    chart: ChartSource = NO_CHART
    helm: HelmOptions = HelmOptions()
    shared: tuple[ObjectPattern, ...] = ()
    hooks: HookTiming = "immediate"
    labels: Mapping[str, str] = field(default_factory=dict)
    """What selectors see: the merged labels, with `cluster` and `namespace`."""
    namespace_metadata: NamespaceMetadata = NamespaceMetadata()
    """The labels and annotations that all the releases in its namespace ask for, merged."""
    values: tuple[ValuesLayer, ...] = ()
    patches: tuple[Patch, ...] = ()
    """The patches of all layers, in the order in which they apply."""
    common_texts: Mapping[str, str] = field(default_factory=dict, repr=False)
    """What each expression in its values and patches gives, except secrets and its own vars."""
    health: HealthPolicy = HealthPolicy()
    test: bool = False
    """Whether the chart's tests must pass. Changing this does not cause an upgrade."""
    timeout: float = 300
    on_failure: OnFailure = "rollback"
    preflight: PreflightPolicy = "block"
    """Whether a refused server-side dry run blocks the target, or only causes a warning."""
    drift: DriftPolicy = "ignore"
    hold: str | None = None
    """Why no command may change it."""
    top_level_values: int = 0
    """How many of `values` come from the inventory's top level, where a suggested fix is pasted."""
    own_release: bool = False
    """Whether a layer below the top level sets its release name."""

    @property
    def place(self) -> str:
        """Its cluster and namespace, as `cluster/namespace`."""
        return target_ids.place(self.cluster, self.namespace)

    @property
    def id(self) -> str:
        """Its place, followed in a stack by `:` and its key."""
        return target_ids.with_key(self.place, self.key)

    @property
    def versioned_chart(self) -> ChartSource:
        """Its chart, at the target's own version if it has one."""
        return replace(self.chart, version=self.chart_version) if self.chart_version else self.chart

    def release_id(self, chart_name: str) -> ReleaseId:
        """Return its release, which by default is named after the chart."""
        return ReleaseId(self.namespace, self.release or chart_name)


@dataclass(frozen=True, slots=True)
class HoldRule:
    """One layer's `hold`, as a rule for releases that the inventory no longer lists."""

    cluster: str
    selector: str
    key: str | None
    reason: str | None
    """The reason for the hold. None lifts the hold of an earlier layer."""


@dataclass(frozen=True, slots=True)
class Webhook:
    """An address to notify, and the results of a run that it is told about."""

    url: str = field(repr=False)
    when: frozenset[NotifyWhen] = frozenset({"failed"})


@dataclass(frozen=True, slots=True)
class Inventory:
    """An inventory file, with every target worked out."""

    path: Path
    chart: ChartSource | None
    """The chart that default names come from. A stack has none."""
    clusters: tuple[Cluster, ...]
    targets: tuple[Target, ...]
    """All of them, in the file's order, before any selection."""
    name: str | None = None
    """None when the file gives none, so that the chart's name applies."""
    state_namespace: str = DEFAULT_STATE_NAMESPACE
    rollout: Rollout = field(default_factory=Rollout)
    schedule: Schedule = field(default_factory=Schedule)
    notify: tuple[Webhook, ...] = ()
    helm: HelmOptions = HelmOptions()
    """The top-level settings. `binary` and `driver` apply to all targets, and the rest can vary."""
    secrets: frozenset[str] = field(default=frozenset(), repr=False)
    """Every text that must be masked."""
    warnings: tuple[str, ...] = ()
    holds: tuple[HoldRule, ...] = ()
    """The hold of each layer. Later ones win."""
    complete: bool = True
    """False if the namespaces of some cluster could not be listed, or were not asked for."""


@dataclass(frozen=True, slots=True)
class Chart:
    """A chart that has been fetched and checked."""

    name: str
    version: str
    archive: Path
    """A private .tgz with all its dependencies. The whole run gives Helm this file."""
    digest: str
    """A digest of its files' names and contents, which is the same on any machine."""
    files: Mapping[str, bytes] = field(repr=False, compare=False)
    """By path below the chart's folder. Subcharts are unpacked, under `charts/<name>/`."""
