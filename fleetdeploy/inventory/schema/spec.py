"""Every key of an inventory. The JSON Schema is made from these classes."""

from typing import Annotated, Any, Literal

from pydantic import ConfigDict, Discriminator, Field, Tag, WrapValidator

from fleetdeploy.inventory.parse.document import FORMAT_VERSION
from fleetdeploy.inventory.parse.report import Mistake
from fleetdeploy.inventory.schema.fields import (
    ClusterName,
    Cron,
    Day,
    Duration,
    Flag,
    Identifier,
    NamespaceName,
    PositiveCount,
    PositiveDuration,
    Private,
    Public,
    SelectorText,
    Share,
    Text,
    TimeZone,
    one_of,
    read_by,
    text,
)
from fleetdeploy.inventory.schema.layer_spec import (
    Command,
    Labels,
    Layer,
    OneSource,
    PatternSpec,
    TargetRolloutSpec,
)
from fleetdeploy.inventory.schema.release_spec import (
    ChartSpec,
    HelmSpec,
    HookTiming,
    OneOrMore,
    PlaceLayer,
    Releases,
)
from fleetdeploy.inventory.schema.sections import Handler, Many, Section
from fleetdeploy.model.rollout import Rollout
from fleetdeploy.rules.objects.yaml_nodes import Node, Pairs, is_empty

_ROLLOUT = Rollout()


def _spelled_out(node: Node, handler: Handler) -> Any:
    # With its items commented out, the list would silently become the top level's.
    if is_empty(node):
        raise Mistake("`namespaces` has no value", "List some, or write [] to mean none.")
    return handler(node)


class OverrideSpec(PlaceLayer):
    selector: SelectorText = Field(description="The targets that this layer applies to.")


class NamespaceSpec(PlaceLayer):
    shorthand = "name"

    name: NamespaceName
    labels: Labels = Field(default_factory=dict, description="Added to the cluster's labels.")


class NamespacesFromSpec(OneSource):
    options = ("format",)

    file: Public | None = Field(None, description="A CSV, JSON or YAML file.")
    command: Command | None = Field(None, description="A program that prints such a file.")
    selector: SelectorText | None = Field(None, description="Labels of live namespaces.")
    format: Annotated[Literal["csv", "json", "yaml"], one_of("csv", "json", "yaml")] | None = Field(
        None, description="Default: CSV for a .csv or .tsv file, and otherwise JSON or YAML."
    )

    def check(self) -> None:
        super().check()
        if self.selector and self.format:
            raise Mistake("`format` goes with `file` or `command`", "Remove it.")


class KubeconfigSpec(Section):
    command: Command = Field(description="A program that prints a kubeconfig.")


Kubeconfig = Annotated[
    Annotated[OneOrMore, Tag("files")] | Annotated[KubeconfigSpec, Tag("command")],
    Discriminator(lambda node: "command" if isinstance(node, Pairs) else "files"),
]


class NamespaceOwner(Layer):
    namespaces: Annotated[Many[NamespaceSpec], WrapValidator(_spelled_out)] = Field(
        (), description="One target in each. At the top level: for clusters that name none."
    )
    namespaces_from: NamespacesFromSpec | None = Field(None, description="More namespaces.")

    @property
    def names_namespaces(self) -> bool:
        return bool(self.gives("namespaces", "namespaces_from"))


class WindowSpec(Section):
    cron: Cron = Field(description="When the window opens.")
    duration: PositiveDuration = Field(description="How long it stays open.")
    timezone: TimeZone = "UTC"


class ClusterSpec(NamespaceOwner, PlaceLayer):
    shorthand = "name"

    name: ClusterName = Field(description="Also the context, unless `context` is given.")
    context: Public | None = Field(None, description="The kubeconfig context.")
    kubeconfig: Kubeconfig = Field((), description="Default: $KUBECONFIG, then ~/.kube/config.")
    server: Private | None = Field(None, description="The API server, without a kubeconfig.")
    token: Private | None = Field(None, description="A bearer token for `server`.")
    ca_file: Public | None = Field(None, description="The certificate authority of `server`.")
    ca_data: Private | None = Field(None, description="The same as text: PEM, or PEM in base64.")
    in_cluster: Flag = Field(False, description="Use the service account of this pod.")
    labels: Labels = Field(default_factory=dict, description="For selectors and expressions.")
    windows: Many[WindowSpec] = Field((), description="When changes may start. Default: always.")


class WaveSpec(Section):
    name: Identifier
    selector: SelectorText | None = Field(None, description="Takes the targets that match.")
    size: Share | None = Field(None, description="Takes this many, or this share of the fleet.")
    soak: Duration = Field(0, description="How long it must stay healthy before the next wave.")
    approve: Flag = Field(False, description="Wait for an approval before it starts.")

    def check(self) -> None:
        if self.size and not self.size.value:
            raise Mistake("a wave of size 0 takes no target", "Give a larger size.")


class RolloutSpec(TargetRolloutSpec):
    parallel: PositiveCount = Field(_ROLLOUT.parallel, description="Targets in flight.")
    per_cluster: PositiveCount = Field(_ROLLOUT.per_cluster, description="The same, per cluster.")
    grace: Duration = Field(_ROLLOUT.grace, description="How long a pod may be in a back-off.")
    on_blocked: Annotated[Literal["stop", "skip"], one_of("stop", "skip")] = Field(
        _ROLLOUT.on_blocked, description="Whether to go on without the blocked targets."
    )
    max_failures: Share = Field(
        default_factory=lambda: _ROLLOUT.max_failures,
        description="Past this, no further target starts. Default: 0.",
    )
    hooks: HookTiming = Field("immediate", description="Whether post hooks wait for workloads.")
    waves: Many[WaveSpec] = Field((), description="A target joins the first wave that takes it.")
    shard_timeout: PositiveDuration = Field(
        _ROLLOUT.shard_timeout, description="How long a shard waits for a silent one."
    )
    outage_timeout: PositiveDuration = Field(
        _ROLLOUT.outage_timeout, description="How long targets in flight wait for their cluster."
    )


class FreezeSpec(Section):
    first: Day = Field(alias="from", description="The first frozen day.")
    last: Day = Field(alias="to", description="The last frozen day.")
    reason: Text = ""

    def check(self) -> None:
        if self.last < self.first:
            raise Mistake("the freeze ends before it starts", "Check `from` and `to`.")


class ScheduleSpec(Section):
    cron: Cron | None = Field(None, description="When `fleetdeploy schedule` runs.")
    timezone: TimeZone = Field("UTC", description="For `cron` and the freezes.")
    freezes: Many[FreezeSpec] = Field((), description="Days on which no change starts.")


class WebhookSpec(Section):
    url: Private = Field(description="Receives a JSON body that Slack accepts.")
    when: Many[
        Annotated[
            Literal["failed", "succeeded", "deferred"], one_of("failed", "succeeded", "deferred")
        ]
    ] = Field(("failed",), description="The results to report.")


FormatVersion = Annotated[str, read_by(text, {"const": FORMAT_VERSION})]


class IncludedSpec(Section):
    ignored_prefix = "x-"

    format_version: FormatVersion | None = None
    overrides: Many[OverrideSpec] = ()
    clusters: Many[ClusterSpec] = ()


class InventorySpec(NamespaceOwner):
    # These have defaults, so that the rest of a file without them is still checked.
    model_config = ConfigDict(
        title="fleetdeploy inventory",
        json_schema_extra={
            "anyOf": [{"required": ["clusters"]}, {"required": ["include"]}],
            "oneOf": [{"required": ["chart"]}, {"required": ["name", "releases"]}],
        },
    )
    ignored_prefix = "x-"

    format_version: FormatVersion | None = None
    include: OneOrMore = Field((), description="Files or globs with more clusters and overrides.")
    name: Identifier | None = Field(None, description="Marks its releases. Default: the chart's.")
    state_namespace: NamespaceName = Field("fleetdeploy", description="For locks and records.")
    chart: ChartSpec | None = Field(None, description="The chart that every target gets.")
    releases: Releases = Field(default_factory=dict, description="Several charts, for a stack.")
    overrides: Many[OverrideSpec] = Field((), description="Every match applies, in order.")
    clusters: Many[ClusterSpec] = Field((), description="Where the chart goes.")
    rollout: RolloutSpec | None = Field(None, description="How fast, and in which order.")
    shared: Many[PatternSpec] = Field((), description="Objects that targets may hold together.")
    schedule: ScheduleSpec | None = Field(None, description="When to run, and when not to.")
    notify: Many[WebhookSpec] = Field((), description="Webhooks to call when a run ends.")
    helm: HelmSpec | None = Field(None, description="How Helm is run.")

    @property
    def is_stack(self) -> bool:
        """Also if none of its `releases` could be read."""
        return bool(self.releases) or ("releases" in self.model_fields_set and not self.chart)
