"""The keys of the top level, its clusters and its rollout. The JSON Schema starts from here."""

from collections import Counter
from typing import get_args

from fleetdeploy.inventory.parse import names
from fleetdeploy.inventory.parse.errors import ProblemError
from fleetdeploy.inventory.parse.expressions import Template
from fleetdeploy.inventory.schema import fields, release_spec
from fleetdeploy.inventory.schema.check_spec import CheckSpec
from fleetdeploy.inventory.schema.fields import PRIVATE, PUBLIC, one_of, scalar, text
from fleetdeploy.inventory.schema.layer_spec import PATTERN, Layer, OneSource, TargetRolloutSpec
from fleetdeploy.inventory.schema.release_spec import PlaceLayer, ReleaseLayer
from fleetdeploy.inventory.schema.sections import (
    Reader,
    Reading,
    Section,
    by_name,
    defaulted,
    list_of,
    many,
    optional,
    required,
    schema_of,
    section,
)
from fleetdeploy.model.fleet import DEFAULT_STATE_NAMESPACE, NotifyWhen
from fleetdeploy.model.objects import Json
from fleetdeploy.model.rollout import Freeze, OnBlocked, Rollout, Schedule, Window
from fleetdeploy.objects.yaml_nodes import Items, Node, Pairs, is_empty

FORMAT_VERSION = 1

_ROLLOUT = Rollout()
_ON_BLOCKED: Reader[OnBlocked] = one_of(get_args(OnBlocked))
_RESULT: Reader[NotifyWhen] = one_of(get_args(NotifyWhen))


def _label_key(key: str) -> str:
    if names.LABEL_KEY.check(key) in names.BUILT_IN_LABELS:
        raise ProblemError(f"the label `{key}` is set by fleetdeploy", "Use another key.")
    return key


_LABELS = by_name(_label_key, scalar(lambda node: names.LABEL_VALUE.check(text(node))))


class OverrideSpec(PlaceLayer):
    """An entry of `overrides`."""

    selector = optional(
        fields.SELECTOR, "The targets that this layer applies to. Default: all of them."
    )

    def check(self) -> None:
        # A selector that could not be read must not make it apply to every target.
        self.require_readable(["selector"])


class NamespaceSpec(PlaceLayer):
    """A namespace that is listed, in the inventory or by `namespacesFrom`."""

    shorthand = "name"

    name = required(fields.NAMESPACE, "Its name. A plain string is short for this.")
    labels = defaulted(_LABELS, {}, "Labels in addition to the cluster's.")


class NamespacesFromSpec(OneSource):
    """The `namespacesFrom` of the top level, or of a cluster."""

    sources = ("file", "command", "selector")

    file = optional(PUBLIC, "A CSV, JSON or YAML file.")
    command = optional(fields.COMMAND, "A program that prints such a file.")
    selector = optional(fields.SELECTOR, "Takes the cluster's live namespaces whose labels match.")
    format = optional(
        one_of(["csv", "json", "yaml"]), "Needed for CSV that is not in a .csv or .tsv file."
    )
    labels = many(
        scalar(lambda node: _label_key(text(node))),
        "The columns that are labels as well as vars. With `selector`, the labels to take from "
        "each live namespace.",
    )

    def check(self) -> None:
        super().check()
        if self.selector and self.format:
            raise ProblemError("`format` goes with `file` or `command`", "Remove it.")


class KubeconfigSpec(Section):
    """A cluster's `kubeconfig`, when a program prints it."""

    command = required(fields.COMMAND, "A program that prints a kubeconfig.")


def _kubeconfig(node: Node, reading: Reading) -> KubeconfigSpec | tuple[Template, ...]:
    if isinstance(node, Pairs):
        return KubeconfigSpec.read(node, reading.report)
    return fields.ONE_OR_MORE.read(node, reading)


def _namespaces(node: Node, reading: Reading) -> tuple[NamespaceSpec, ...]:
    # If all items are commented out, a cluster would silently get the top level's namespaces.
    if is_empty(node):
        raise ProblemError("`namespaces` has no value", "List some, or write [] to mean none.")
    if isinstance(node, Items):
        # An alias can give a long list to every cluster, so count before reading it.
        reading.report.listed_namespaces += len(node.items)
        reading.report.check_target_count(reading.report.listed_namespaces, node.line)
    return _NAMESPACE_LIST.read(node, reading)


_KUBECONFIG = Reader(
    _kubeconfig, {"oneOf": [fields.ONE_OR_MORE.schema, KubeconfigSpec]}, null_unsets=True
)
_NAMESPACE_LIST = list_of(section(NamespaceSpec))


class NamespaceOwner(Layer):
    """The top level or a cluster, either of which can list namespaces."""

    namespaces = defaulted(
        Reader(_namespaces, _NAMESPACE_LIST.schema),
        (),
        "The namespaces to deploy to. Those of the top level serve every cluster that lists none.",
    )
    namespaces_from = optional(section(NamespacesFromSpec), "Where to find more namespaces.")

    @property
    def has_namespaces(self) -> bool:
        """Whether it has `namespaces` or `namespacesFrom`."""
        return bool(self.gives("namespaces", "namespaces_from"))


class WindowSpec(Section):
    """An entry of a cluster's `windows`."""

    cron = required(fields.CRON, "When the window opens.")
    duration = required(fields.POSITIVE_DURATION, "How long it stays open.")
    timezone = defaulted(fields.TIME_ZONE, "UTC", "The time zone of `cron`.")


_WINDOW = section(WindowSpec).converted(
    lambda spec: Window(spec.cron, spec.duration, spec.timezone)
)


class ClusterSpec(NamespaceOwner, PlaceLayer):
    """An entry of `clusters`."""

    shorthand = "name"

    name = required(fields.CLUSTER, "Its name in target ids. A plain string is short for this.")
    context = optional(PUBLIC, "Its kubeconfig context. Default: its name.")
    kubeconfig = defaulted(
        _KUBECONFIG, (), "One or more files. Default: $KUBECONFIG, then ~/.kube/config."
    )
    server = optional(PRIVATE, "The API server's address, instead of a kubeconfig.")
    token = optional(PRIVATE, "A bearer token for `server`.")
    ca_file = optional(PUBLIC, "The certificate authority of `server`.")
    ca_data = optional(PRIVATE, "That certificate itself, as PEM or PEM in base64.")
    in_cluster = defaulted(
        fields.FLAG, False, "Use the service account of the pod that fleetdeploy runs in."
    )
    labels = defaulted(_LABELS, {}, "Labels for selectors and expressions.")
    windows = many(_WINDOW, "When changes may start. Default: always.")


class WaveSpec(Section):
    """An entry of `rollout.waves`."""

    name = required(fields.IDENTIFIER, "A name that no other wave has.")
    selector = optional(fields.SELECTOR, "Takes the targets that match.")
    size = optional(fields.AMOUNT, "Takes this many targets, or this percentage.")
    soak = defaulted(fields.DURATION, 0, "How long it must stay healthy before the next wave.")
    approve = defaulted(fields.FLAG, False, "Wait for an approval before it starts.")
    requires = optional(
        fields.IDENTIFIER,
        "The name of an earlier wave. This wave gets no new chart, image or shared value that has "
        "not been healthy there, and passed its tests, soak and checks.",
    )
    checks = many(section(CheckSpec), "What must pass before the next wave opens.")

    def check(self) -> None:
        if self.size and not self.size.value:
            raise ProblemError("a wave of size 0 takes no target", "Give a larger size.")
        uses = Counter(check.name for check in self.checks)
        for check in self.checks:
            if uses[check.name] > 1:
                cause = f"two checks of the wave are named `{check.name}`"
                raise ProblemError(cause, "Rename one.", check.line)
            if check.every and not self.soak:
                cause = f"the check `{check.name}` has `every`, and its wave has no `soak`"
                hint = "Give the wave a `soak`, or remove `every`."
                raise ProblemError(cause, hint, check.line)


class RolloutSpec(TargetRolloutSpec):
    """The top level's `rollout`."""

    parallel = defaulted(
        fields.POSITIVE_COUNT, _ROLLOUT.parallel, "How many targets may be in flight at once."
    )
    per_cluster = defaulted(
        fields.POSITIVE_COUNT, _ROLLOUT.per_cluster, "How many of them may be on one cluster."
    )
    grace = defaulted(
        fields.DURATION,
        _ROLLOUT.grace,
        "How long a pod may be in a back-off before its target fails.",
    )
    on_blocked = defaulted(
        _ON_BLOCKED,
        _ROLLOUT.on_blocked,
        "Whether to `stop` when targets are blocked, or `skip` them.",
    )
    max_failures = defaulted(
        fields.AMOUNT,
        _ROLLOUT.max_failures,
        "How many targets, or what percentage, may fail before the rollout halts. Default: 0.",
    )
    hooks = defaulted(
        release_spec.HOOK_TIMING,
        "immediate",
        "Post hooks run at once if `immediate`, and wait for the workloads if `after-ready`.",
    )
    waves = many(section(WaveSpec), "The stages of the rollout, in order.")
    shard_timeout = defaulted(
        fields.POSITIVE_DURATION, _ROLLOUT.shard_timeout, "How long a shard waits for a silent one."
    )
    outage_timeout = defaulted(
        fields.POSITIVE_DURATION,
        _ROLLOUT.outage_timeout,
        "How long targets in flight wait for a cluster that stops answering.",
    )


class FreezeSpec(Section):
    """An entry of `schedule.freezes`."""

    from_ = required(fields.DAY, "The first frozen day.")
    to = required(fields.DAY, "The last frozen day.")
    reason = defaulted(fields.TEXT, "", "Shown to whoever runs into the freeze.")

    def check(self) -> None:
        if self.to < self.from_:
            raise ProblemError("the freeze ends before it starts", "Check `from` and `to`.")


_FREEZE = section(FreezeSpec).converted(lambda spec: Freeze(spec.from_, spec.to, spec.reason))


class ScheduleSpec(Section):
    """The top level's `schedule`."""

    cron = optional(fields.CRON, "When `fleetdeploy schedule` runs.")
    timezone = defaulted(fields.TIME_ZONE, "UTC", "The time zone of `cron` and the freezes.")
    freezes = many(_FREEZE, "Days on which no change starts.")


_SCHEDULE = section(ScheduleSpec).converted(
    lambda spec: Schedule(spec.cron, spec.timezone, spec.freezes)
)


class WebhookSpec(Section):
    """An entry of `notify`."""

    url = required(PRIVATE, "The address that gets the POST.")
    when = defaulted(
        list_of(_RESULT),
        ("failed",),
        "The results to report. `drifted` is any run that finds drift.",
    )


class IncludedSpec(Section):
    """The top level of an included file. The inventory has these keys too."""

    ignored_prefix = "x-"

    format_version = optional(
        scalar(text, {"const": FORMAT_VERSION}), "The version of this format, which is 1."
    )
    overrides = many(
        section(OverrideSpec),
        "Settings for some targets. Every entry that matches applies, in order.",
    )
    clusters = many(section(ClusterSpec), "The clusters to deploy to.")


class InventorySpec(IncludedSpec, NamespaceOwner):
    """The inventory's top level.

    No key is required here, so that the rest of a file without a `chart` is still checked.
    """

    include = defaulted(
        fields.ONE_OR_MORE, (), "Files or globs with more `clusters` and `overrides`."
    )
    name = optional(
        fields.IDENTIFIER,
        "Marks the releases as this inventory's. A stack needs it. Default: the chart's name.",
    )
    state_namespace = defaulted(
        fields.NAMESPACE, DEFAULT_STATE_NAMESPACE, "Where each cluster keeps locks and records."
    )
    chart = optional(
        section(release_spec.ChartSpec),
        "The chart that every target gets. Give this or `releases`.",
    )
    releases = defaulted(
        by_name(names.RELEASE.check, section(release_spec.ReleaseSpec)),
        {},
        "The releases of a stack, each under a key of your choice.",
    )
    rollout: RolloutSpec = defaulted(
        section(RolloutSpec),
        RolloutSpec(line=0),
        "How fast changes go out, and what a failure does.",
    )
    shared = many(PATTERN, "Objects that the targets of a cluster may own together.")
    schedule = defaulted(_SCHEDULE, Schedule(), "When to run, and when not to.")
    notify = many(section(WebhookSpec), "Webhooks to call when a run ends.")
    helm = defaulted(
        section(release_spec.HelmSpec),
        release_spec.HelmSpec(line=0),
        "How releases are rendered and written.",
    )

    @property
    def is_stack(self) -> bool:
        """Whether the inventory has `releases`, even if none of them could be read."""
        return bool(self.releases) or ("releases" in self.given and not self.chart)

    def namespace_owner(self, cluster: ClusterSpec) -> NamespaceOwner:
        """Return what lists a cluster's namespaces: the cluster itself, or else the top level."""
        return cluster if cluster.has_namespaces else self

    @property
    def places(self) -> list["InventorySpec | PlaceLayer"]:
        """The top level, and every override, cluster and listed namespace."""
        own = (layer for cluster in self.clusters for layer in (cluster, *cluster.namespaces))
        return [self, *self.overrides, *self.namespaces, *own]

    @property
    def release_layers(self) -> list[ReleaseLayer]:
        """Every entry of `releases`, wherever it stands."""
        return [layer for place in self.places for layer in place.releases.values()]

    @property
    def layers(self) -> list[Layer]:
        """Every layer of the inventory."""
        return [*self.places, *self.release_layers]


def json_schema() -> Json:
    """Return the JSON Schema of an inventory, for editors."""
    return {
        "$schema": "https://json-schema.org/draft/2020-12/schema",
        "title": "fleetdeploy inventory",
        "anyOf": [{"required": ["clusters"]}, {"required": ["include"]}],
        "oneOf": [{"required": ["chart"]}, {"required": ["name", "releases"]}],
        **schema_of(InventorySpec),
    }
