"""The keys of one release: its chart, how Helm is run for it, and its place in a stack."""

from typing import get_args

from fleetdeploy.inventory.parse import names
from fleetdeploy.inventory.parse.errors import ProblemError
from fleetdeploy.inventory.schema import fields
from fleetdeploy.inventory.schema.fields import FLAG, PRIVATE, PUBLIC, one_of
from fleetdeploy.inventory.schema.layer_spec import PATTERN, Layer
from fleetdeploy.inventory.schema.sections import (
    Reader,
    Section,
    by_name,
    defaulted,
    many,
    optional,
    required,
    section,
)
from fleetdeploy.model.fleet import CrdPolicy, Driver, HelmOptions, HookTiming

HOOK_TIMING: Reader[HookTiming] = one_of(get_args(HookTiming))

_HELM = HelmOptions()


class ChartSpec(Section):
    """The `chart` of the inventory, or of one release."""

    shorthand = "name"

    name = required(
        PUBLIC,
        "A name in `repo`, a folder, an archive, an oci:// address or alias/name. A plain string "
        "is short for this.",
    )
    repo = optional(PUBLIC, "The address of a repository or a registry.")
    version = optional(PUBLIC, "A version or a range. Default: the newest.")
    username = optional(PRIVATE, "The user to log in as.")
    password = optional(PRIVATE, "That user's password.")
    ca_file = optional(PUBLIC, "The repository's certificate authority.")
    cert_file = optional(PUBLIC, "A client certificate.")
    key_file = optional(PUBLIC, "The client certificate's key.")
    keyring = optional(PUBLIC, "Public keys that must have signed the chart.")
    plain_http = defaulted(FLAG, False, "Reach an OCI registry without TLS.")

    def check(self) -> None:
        if len(self.gives("cert_file", "key_file")) == 1:
            raise ProblemError("`certFile` and `keyFile` go together", "Give both, or neither.")


class HelmSpec(Section):
    """The `helm` options of the inventory, or of one release."""

    binary = optional(PUBLIC, "The Helm program to run, if not `helm`.")
    driver = defaulted(
        one_of(get_args(Driver)),
        _HELM.driver,
        "Whether Helm keeps a release in a `secret` or a `configmap`.",
    )
    history_max = defaulted(
        fields.COUNT, _HELM.history_max, "How many revisions are kept; 0 keeps all."
    )
    create_namespace = defaulted(
        FLAG, _HELM.create_namespace, "Create a target's namespace if it is missing."
    )
    crds = defaulted(
        one_of(get_args(CrdPolicy)),
        _HELM.crds,
        "For the chart's crds/ folder: `create` makes missing CRDs, `apply` also upgrades them, "
        "and `skip` does neither.",
    )
    skip_crds = defaulted(FLAG, False, "The same as `crds: skip`.")
    no_hooks = defaulted(FLAG, False, "Run none of the chart's hooks.")
    force_conflicts = defaulted(
        FLAG, False, "Under server-side apply, take over fields that another manager owns."
    )
    post_renderer = defaulted(
        fields.ONE_OR_MORE, (), "A program, with any arguments, that edits the manifests."
    )

    def check(self) -> None:
        if len(self.gives("crds", "skip_crds")) == 2 and self.skip_crds != (self.crds == "skip"):
            cause = f"`crds: {self.crds}` contradicts `skipCrds: {str(self.skip_crds).lower()}`"
            raise ProblemError(cause, "Remove `skipCrds`.")


class ReleaseLayer(Layer):
    """What any layer can say about one release of a stack."""

    chart = optional(
        section(ChartSpec), "Replaces the release's chart, and any earlier `chartVersion`."
    )
    helm = optional(
        section(HelmSpec), "Helm options for this release, except `binary` and `driver`."
    )
    shared = many(PATTERN, "More shared objects for this release.")
    hooks = optional(HOOK_TIMING, "Replaces `rollout.hooks`.")

    def check(self) -> None:
        if self.helm and (keys := self.helm.gives("binary", "driver")):
            cause = f"`helm.{keys[0]}` is the same for all releases"
            raise ProblemError(cause, "Move it to `helm` at the top level.", self.helm.line)


class ReleaseSpec(ReleaseLayer):
    """An entry of the top level's `releases`."""

    chart = required(section(ChartSpec), "The chart to install.")
    per = optional(
        one_of(["namespace", "cluster"]),
        "Whether each `namespace` gets one, as by default, or each `cluster`.",
    )
    namespace = optional(fields.NAMESPACE, "The namespace of a `per: cluster` release.")
    needs = many(fields.TEXT, "The keys of the releases that must be healthy first.")
    selector = optional(fields.SELECTOR, "Only the namespaces or clusters that match get it.")

    def check(self) -> None:
        super().check()
        # If one of these could not be read, the release would go to the wrong namespaces, and cause
        # misleading problems there.
        self.require_readable(["per", "namespace", "selector"])
        if self.per == "cluster" and not self.namespace:
            raise ProblemError("`per: cluster` needs a `namespace`", "Add `namespace: ...` here.")
        if self.per != "cluster" and self.namespace:
            hint = "Add `per: cluster`, or choose among the namespaces with `selector`."
            raise ProblemError("only a release for the whole cluster has a `namespace`", hint)


class PlaceLayer(Layer):
    """An override, a cluster or a namespace."""

    releases = defaulted(
        by_name(names.RELEASE.check, section(ReleaseLayer)),
        {},
        "In an override, a cluster or a namespace: a layer for one release of the stack, by its "
        "key.",
    )
