"""The keys that the top level, an override, a cluster and a namespace have in common."""

import re
from collections import Counter
from functools import cached_property
from typing import ClassVar, get_args

from fleetdeploy.health.custom import user_rules
from fleetdeploy.inventory.parse import names
from fleetdeploy.inventory.parse.document import Variables, scalars, value_of
from fleetdeploy.inventory.parse.errors import ProblemError, quoted
from fleetdeploy.inventory.parse.expressions import OPENING, Lookup, Template
from fleetdeploy.inventory.parse.inline_values import InlineValues, compile_values
from fleetdeploy.inventory.parse.patches import compile_patch
from fleetdeploy.inventory.schema import fields
from fleetdeploy.inventory.schema.fields import COMMAND, FLAG, PUBLIC, one_of, scalar, text
from fleetdeploy.inventory.schema.sections import (
    Reader,
    Reading,
    Section,
    by_name,
    defaulted,
    is_written_null,
    list_of,
    many,
    mapping,
    optional,
    required,
    section,
)
from fleetdeploy.model.fleet import (
    DriftPolicy,
    HealthRule,
    ObjectPattern,
    OnFailure,
    PreflightPolicy,
)
from fleetdeploy.model.objects import SECRETS
from fleetdeploy.objects.yaml_nodes import Node, Pairs

_ON_FAILURE: Reader[OnFailure] = one_of(get_args(OnFailure))
_PREFLIGHT: Reader[PreflightPolicy] = one_of(get_args(PreflightPolicy))
_DRIFT: Reader[DriftPolicy] = one_of(get_args(DriftPolicy))


def _api_version(node: Node) -> str:
    if not re.fullmatch(r"v\d\w*|[a-z0-9.-]+/[a-z0-9-]+", value := text(node)):
        hint = "Give the group and the version, as the object does: example.org/v1."
        raise ProblemError(f"{quoted(value)} is not an API version", hint)
    return value


def _cel(node: Node) -> str:
    fields.refuse_tag(node, "expression")
    source = text(node)
    try:
        if user_rules.has_library():  # If not, `HealthSpec` says so once for all of its rules.
            user_rules.check_expression(source)
    except user_rules.CelError as error:
        hint = "Write CEL that is true or false, such as status.phase == 'Ready'."
        raise ProblemError(f"not a valid expression: {error}", hint) from None
    return source


def _kind(node: Node) -> str:
    if not re.fullmatch(r"[A-Za-z][A-Za-z0-9-]*", kind := text(node)):
        raise ProblemError(f"{quoted(kind)} is not a kind", "Name one kind, with no glob.")
    return kind


class HealthRuleSpec(Section):
    """An entry of `health.rules`."""

    api_version = required(
        scalar(_api_version), "The kind's group and version. The rule serves every version."
    )
    kind = optional(scalar(_kind), "The kind. Default: every kind of the group.")
    current = required(scalar(_cel), "CEL that is true when the object is ready.")
    failed = optional(scalar(_cel), "CEL that is true while it reports a failure.")
    in_progress = optional(scalar(_cel), "CEL that is true while it is changing.")

    @property
    def rule(self) -> HealthRule:
        """The rule as the health checks take it."""
        group = self.api_version.rpartition("/")[0]
        return HealthRule(group, self.kind, self.current, self.failed, self.in_progress)

    def check(self) -> None:
        if self.rule.group_kind == SECRETS.group_kind:
            raise ProblemError(
                "a rule cannot judge a Secret, as its content is never read",
                "Give the rule to the object that makes the Secret.",
            )
        if not self.rule.group and not self.gives("kind"):
            raise ProblemError("a rule for the core group needs a `kind`", "Name one, such as Pod.")


class OneSource(Section):
    """A mapping that has exactly one of its `sources`."""

    sources: ClassVar[tuple[str, ...]]

    def check(self) -> None:
        if len(self.gives(*self.sources)) != 1:
            hint = f"Give one of: {', '.join(self.sources)}."
            raise ProblemError("expected exactly one source", hint)
        self.require_readable(self.given)


class SecretSpec(OneSource):
    """The source of one entry of `secrets`."""

    sources = ("env", "file", "command")

    env = optional(PUBLIC, "The environment variable that holds the secret.")
    file = optional(PUBLIC, "A file that holds the secret.")
    command = optional(COMMAND, "A program that prints the secret.")


class FileEntry(OneSource):
    """An entry of `valuesFiles` or `patches`, which may name files."""

    path = optional(PUBLIC, "A values file or a glob. A plain string is short for this.")
    expand = optional(FLAG, "Fill in the expressions in the file, as in inline values.")
    optional = optional(FLAG, "Go on if there is no such file.")

    @property
    def name(self) -> Template | None:
        """The file or glob that the entry names, if any."""
        return self.path


class ValuesFileSpec(FileEntry):
    """An entry of `valuesFiles`."""

    shorthand = "path"
    sources = ("path", "file", "command")

    file = optional(PUBLIC, "The same as `path`.")
    command = optional(COMMAND, "A program that prints values, instead of a file.")
    through = optional(COMMAND, "A program that is given each file's name, and prints its values.")
    secret = optional(FLAG, "Whether to mask what the program prints. Default: true.")

    @property
    def name(self) -> Template | None:
        return self.path or self.file

    @cached_property
    def lookups(self) -> list[Lookup]:
        """The expressions that choose the file, or the program and its arguments."""
        words = filter(None, (self.name, *(self.command or self.through or ())))
        return [lookup for word in words for lookup in word.lookups]

    def check(self) -> None:
        super().check()
        if self.command and (keys := self.gives("optional", "through")):
            hint = "For a program that reads a file, write {path: FILE, through: [PROGRAM]}."
            raise ProblemError(f"`{keys[0]}` goes with `path`, not with `command`", hint)
        if self.expand and (self.command or self.through):
            hint = "What a program prints is data. Give it arguments with expressions instead."
            raise ProblemError("`expand` goes with a plain file", hint)
        if self.gives("secret") and not (self.command or self.through):
            hint = "A plain file is never masked. Use `secrets`, or `through: [cat]`."
            raise ProblemError("`secret` goes with `command` or `through`", hint)


class PatchTargetSpec(Section):
    """A patch's `target`."""

    kind = required(scalar(_kind), "The kind of the objects to patch.")
    name = optional(PUBLIC, "A name, or a glob. Default: every name.")


def _patch(node: Node, reading: Reading) -> InlineValues:
    return compile_patch(node, reading.report)


class PatchSpec(FileEntry):
    """An entry of `patches`."""

    sources = ("path", "patch")

    target = required(section(PatchTargetSpec), "The rendered objects that the patch applies to.")
    patch = optional(
        Reader(_patch, {"type": ["object", "array"]}),
        "A mapping is a strategic merge patch, and a list is a JSON patch.",
    )
    path = optional(PUBLIC, "A file or a glob, with one patch in each file.")

    def check(self) -> None:
        super().check()
        if self.patch and (keys := self.gives("optional", "expand")):
            raise ProblemError(f"`{keys[0]}` goes with `path`, not with `patch`", "Remove it.")


class PatternSpec(Section):
    """An entry of `shared` or `health.ignore`."""

    kind = required(fields.TEXT, "A kind, or a glob.")
    name = defaulted(fields.TEXT, "*", "A name, or a glob.")


PATTERN = section(PatternSpec).converted(lambda spec: ObjectPattern(spec.kind, spec.name))
_HEALTH_RULE = section(HealthRuleSpec).converted(lambda spec: spec.rule)


class HealthSpec(Section):
    """A layer's `health`."""

    wait = optional(FLAG, "Set it to false to require only that objects exist.")
    ignore = optional(list_of(PATTERN), "Objects that only have to exist, by `kind` and `name`.")
    settle = optional(
        fields.DURATION,
        "How long a container with no readiness probe, or a custom resource, is watched after a "
        "change. Default: 10s.",
    )
    rules = many(_HEALTH_RULE, "Your own rules for when a kind is ready.")

    def check(self) -> None:
        if self.rules and not user_rules.has_library():
            raise ProblemError(
                "`health.rules` needs the CEL library, which is not installed",
                "Install fleetdeploy[cel]; in a checkout: pip install '.[cel]'",
            )
        for (group, kind), count in Counter(rule.group_kind for rule in self.rules).items():
            if count > 1:
                hint = "Join them: a rule serves every version of its kind."
                raise ProblemError(f"there are two rules for {kind or group}", hint)


class TargetRolloutSpec(Section):
    """The keys of `rollout` that any layer may have."""

    timeout = optional(
        fields.POSITIVE_DURATION, "The time that one target gets for all its steps. Default: 5m."
    )
    on_failure = optional(
        _ON_FAILURE, "Whether to `rollback` a failed target or `keep` it. Default: rollback."
    )
    preflight = optional(
        _PREFLIGHT, "Whether a refused dry run should `block` or only `warn`. Default: block."
    )


def _metadata_key(key: str) -> None:
    if names.METADATA_KEY.check(key) == "kubernetes.io/metadata.name":
        raise ProblemError(f"`{key}` is set by Kubernetes", "Remove it.")


class NamespaceMetadataSpec(Section):
    """A layer's `namespaceMetadata`."""

    labels = defaulted(by_name(_metadata_key, PUBLIC), {}, "The labels to set. Others stay.")
    annotations = defaulted(
        by_name(_metadata_key, PUBLIC), {}, "The annotations to set. Others stay."
    )


def _variables(node: Node, reading: Reading) -> Variables:
    for part in scalars(node):
        if OPENING in part.text:
            warning = "vars are data: the expression in this one is kept as text."
            reading.report.warn(warning, part.line)
    data = Reader(lambda value, _: value_of(value, reading.report), {})
    return Variables(by_name(names.VARIABLE.check, data).read(node, reading))


def _secret(node: Node, reading: Reading) -> SecretSpec:
    if not isinstance(node, Pairs):
        hint = "Write {env: NAME}, {file: path} or {command: [program, argument]}."
        raise ProblemError(f"the secret `{reading.key}` needs a source", hint)
    return SecretSpec.read(node, reading.report)


def _values(node: Node, reading: Reading) -> InlineValues | None:
    values = mapping(node)
    return compile_values(values, reading.report) if values.pairs else None


def _hold(node: Node, reading: Reading) -> Template:
    if is_written_null(node):
        return Template((), node.line)  # An empty reason lifts an earlier hold.
    if fields.FLAG_WORDS.get(fields.raw_text(node).lower()) is True:
        raise ProblemError("a hold needs a reason", 'Say why, as in `hold: "INC-42"`.')
    return PUBLIC.read(node, reading)


_VARIABLES = Reader(_variables, {"type": "object"})
_SECRETS = by_name(names.VARIABLE.check, Reader(_secret, SecretSpec))
_VALUES = Reader(_values, {"type": "object"})


class Layer(Section):
    """The settings that one part of the inventory gives its targets."""

    release = optional(
        PUBLIC, "The Helm release's name. Default: the chart's name, or the key in a stack."
    )
    chart_version = optional(PUBLIC, "A version to use instead of `chart.version`.")
    vars = defaulted(_VARIABLES, Variables(), "Your own variables, for `vars.NAME` in expressions.")
    secrets = defaulted(_SECRETS, {}, "The source of each secret, by its name.")
    values_files = many(section(ValuesFileSpec), "Helm values files, in order.")
    values = optional(_VALUES, "Helm values, applied after this layer's files.")
    patches = many(
        section(PatchSpec), "Changes to the rendered objects. They follow those of earlier layers."
    )
    namespace_metadata = optional(
        section(NamespaceMetadataSpec), "What to set on the target's namespace."
    )
    drift = optional(
        _DRIFT,
        "What `plan`, `run` and `status` do about objects that were edited in the cluster. "
        "The default is `ignore`.",
    )
    hold = optional(
        Reader(_hold, PUBLIC.schema),
        "The reason why no command may change or remove the target. "
        "A later layer lifts the hold with `false`, `null` or an empty text.",
    )
    test = optional(
        FLAG,
        "If true, the chart's `helm test` hooks must pass after a change. The default is false.",
    )
    health = optional(section(HealthSpec), "What counts as healthy.")
    rollout = optional(
        section(TargetRolloutSpec), "The `timeout`, `onFailure` and `preflight` of these targets."
    )

    @property
    def file_entries(self) -> tuple[FileEntry, ...]:
        """The layer's values files and patches."""
        return (*self.values_files, *self.patches)

    @cached_property
    def secret_variables(self) -> dict[str | Lookup, list[str]]:
        """The names of its secrets that come from the environment, by variable."""
        found: dict[str | Lookup, list[str]] = {}
        for name, source in self.secrets.items():
            if source.env and len(source.env.parts) == 1:
                found.setdefault(source.env.parts[0], []).append(name)
        return found
