"""Judges an object by an entry of `health.rules`, as Flux does by its `healthCheckExprs`."""

import re
from collections.abc import Sequence
from functools import cache
from importlib.util import find_spec
from typing import TYPE_CHECKING

from fleetdeploy.health.states import UNOBSERVED, Readiness, behind, failed, progressing
from fleetdeploy.model.fleet import HealthRule
from fleetdeploy.model.objects import Json, ObjectRef
from fleetdeploy.model.reasons import Reason
from fleetdeploy.objects.conditions import section

if TYPE_CHECKING:
    from cel_expr_python.cel import Env, Expression  # type: ignore[import-untyped]

# Flux enables the same CEL extensions.
_EXTENSIONS = "extensions: [{name: optional}, {name: strings}, {name: sets}, {name: encoders}]"
# The library runs these functions, but its type checker does not know them.
_UNDECLARED_FUNCTIONS = ("unwrap", "unwrapOpt")

_UNDECLARED = re.compile(r"<input>:(\d+):(\d+): undeclared reference to '(\w+)'")
_MISSING = re.compile(r'(?:Key not found in map : "?|No value with name ")([^"]+)')
_STATUS_CODE = re.compile(r"^[A-Z_]+: (ERROR: <input>:[-\d]+:[-\d]+: )?| \[[A-Z_]+\]$")

_BROKEN = (
    "Guard a field that may be absent with has(), and try the rule on the saved object with "
    "`fleetdeploy health FILE --inventory INVENTORY`."
)
_NO_STATUS = Readiness(
    "has no status yet for its rule to read",
    Reason.RULE_ERROR,
    hint="Check that its operator runs, and watches this namespace.",
    under_way=True,
)


class CelError(Exception):
    """Says why an expression is not valid, or cannot be evaluated."""

    def __init__(self, error: object, missing: str | None = None) -> None:
        super().__init__(_STATUS_CODE.sub("", str(error).partition("\n")[0]))
        self.missing = missing
        """The field that the object lacks, if that is the cause."""


def has_library() -> bool:
    """Tell whether the extra `cel` is installed."""
    return find_spec("cel_expr_python") is not None


def check_expression(source: str) -> None:
    """Raise CelError for bad syntax, an unknown function, or a result that is no boolean."""
    try:
        _evaluate(source, {})
    except CelError as error:
        if not error.missing:
            raise
    # Flux does not check types, and the type checker refuses expressions that work, such as
    # `size(a) > 0.5`. So the checker is used only to find unknown functions.
    try:
        _environment().compile(source)
    except RuntimeError as error:
        for line, column, name in _UNDECLARED.findall(str(error)):
            # An undeclared name may be a field of the object, unless it is called. For a call, the
            # error's column points at the opening parenthesis.
            called = source.split("\n")[int(line) - 1].startswith("(", int(column) - 1)
            if called and name not in _UNDECLARED_FUNCTIONS:
                raise CelError(f"undeclared reference to '{name}'") from None


def rule_for(ref: ObjectRef, rules: Sequence[HealthRule]) -> HealthRule | None:
    """Find the last rule for the object's kind, or else the last for its whole group."""
    by_kind = {rule.kind: rule for rule in rules if rule.group == ref.group}
    return by_kind.get(ref.kind) or by_kind.get(None)


def read_by_rule(rule: HealthRule, live: Json) -> Readiness:
    """Judge an object by the first of the rule's expressions that holds."""
    if behind(live, section(live, "status")):
        return UNOBSERVED
    for key, source, state in (
        ("inProgress", rule.in_progress, progressing),
        ("failed", rule.failed, failed),
        ("current", rule.current, Readiness),
    ):
        try:
            if source and _evaluate(source, live):
                return state(f"its rule's `{key}` holds: {_one_line(source)}")
        except CelError as error:
            if error.missing == "status" and "status" not in live:
                return _NO_STATUS
            summary = f"its rule's `{key}` cannot be evaluated: {error}"
            # An operator may not have written a missing field yet.
            return Readiness(
                summary, Reason.RULE_ERROR, hint=_BROKEN, under_way=bool(error.missing)
            )
    return progressing(f"its rule's `current` does not hold: {_one_line(rule.current)}")


def _evaluate(source: str, obj: Json) -> bool:
    try:
        result = _compiled(source).eval(data=obj)
    except RuntimeError as error:
        raise CelError(error) from None
    kind = result.type().name().lower()
    if kind == "error":
        if missing := _MISSING.search(result.value()):
            raise CelError(f"there is no field `{missing[1]}`", missing[1])
        raise CelError(result.value())
    if kind != "bool":
        raise CelError(f"it gives {kind}, not true or false")
    return bool(result.value())


@cache
def _compiled(source: str) -> "Expression":
    return _environment().compile(source, disable_check=True)


@cache
def _environment() -> "Env":
    from cel_expr_python import cel  # type: ignore[import-untyped]

    return cel.NewEnv(config=cel.NewEnvConfigFromYaml(_EXTENSIONS))


def _one_line(source: str) -> str:
    return " ".join(source.split())
