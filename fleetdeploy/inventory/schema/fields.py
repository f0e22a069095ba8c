"""The readers of single values, such as durations, names and texts with expressions."""

import re
from collections.abc import Callable, Sequence
from datetime import date
from typing import TypeVar, cast
from zoneinfo import ZoneInfo, available_timezones

from fleetdeploy.inventory import cron
from fleetdeploy.inventory.parse import expressions, names
from fleetdeploy.inventory.parse.errors import Consequence, ProblemError, offer, quoted, suggest
from fleetdeploy.inventory.parse.expressions import Template
from fleetdeploy.inventory.schema.sections import TEXT_SCHEMA, Reader, Reading, list_of
from fleetdeploy.model.objects import Json
from fleetdeploy.model.rollout import Amount
from fleetdeploy.objects import selectors
from fleetdeploy.objects.yaml_nodes import Items, Node, Scalar, is_empty

T = TypeVar("T")
Word = TypeVar("Word", bound=str)

_WHOLE_NUMBER = "[0-9]{1,9}"
_NUMBER = rf"{_WHOLE_NUMBER}(?:\.{_WHOLE_NUMBER})?"
_SECONDS = {"d": 86400, "h": 3600, "m": 60, "s": 1, "ms": 0.001}
_SPAN = re.compile(rf"({_NUMBER})(ms|[dhms]) ?")
_LONGEST_DURATION = 366 * _SECONDS["d"]
FLAG_WORDS = {"true": True, "yes": True, "on": True, "false": False, "no": False, "off": False}


def scalar(read: Callable[[Node], T], schema: Json = TEXT_SCHEMA) -> Reader[T]:
    """Return the reader of a single value. A key that is set to null counts as left out."""
    return Reader(lambda node, _: read(node), schema, null_unsets=True)


def raw_text(node: Node) -> str:
    """Return the text of a single value, in which expressions may stand."""
    if not isinstance(node, Scalar):
        raise ProblemError("expected one value, not a list or a mapping", "Quote it if it is text.")
    if node.plain and not node.text:
        raise ProblemError("the value is missing", "Give one, or remove the key.")
    if is_empty(node):
        raise ProblemError("null is not allowed here", "Give a value. Quote it if it is text.")
    return node.text


def text(node: Node) -> str:
    """Return the text of a single value, and refuse expressions in it."""
    if expressions.OPENING in (value := raw_text(node)):
        raise ProblemError("expressions do not work in this field", "Write the value itself.")
    return value


def refuse_tag(node: Node, what: str) -> None:
    """Refuse an unquoted text that starts with `!`, whose first word YAML has read as a tag."""
    if isinstance(node, Scalar) and node.tag and not node.tag.startswith("tag:"):
        raise ProblemError("YAML takes a leading `!` for a tag", f"Put the {what} in quotes.")


def one_of(choices: Sequence[Word]) -> Reader[Word]:
    """Return the reader of one of these words."""

    def read(node: Node) -> Word:
        if (value := text(node)) not in choices:
            raise ProblemError(f"{quoted(value)} is not a choice here", offer(value, choices))
        return cast(Word, value)

    return scalar(read, {"enum": list(choices)})


def _named(rule: names.NameRule) -> Reader[str]:
    schema = {**TEXT_SCHEMA, "pattern": f"^{rule.pattern}$", "maxLength": rule.longest}
    return scalar(lambda node: rule.check(text(node)), schema)


def _whole_number(least: int) -> Reader[int]:
    def read(node: Node) -> int:
        value = text(node)
        if not re.fullmatch(_WHOLE_NUMBER, value) or int(value) < least:
            hint = f"Give a whole number from {least}."
            raise ProblemError(f"{quoted(value)} is not allowed", hint)
        return int(value)

    return scalar(read, {"type": "integer", "minimum": least})


def _flag(node: Node) -> bool:
    if (value := text(node)).lower() not in FLAG_WORDS:
        raise ProblemError(f"{quoted(value)} is neither true nor false", "Write true or false.")
    return FLAG_WORDS[value.lower()]


def _duration(node: Node) -> float:
    value = text(node)
    if re.fullmatch(_NUMBER, value):
        seconds = float(value)
    elif value and not _SPAN.sub("", value):
        seconds = sum(float(count) * _SECONDS[unit] for count, unit in _SPAN.findall(value))
    else:
        raise ProblemError(
            f"{quoted(value)} is not a duration", "Write 90s, 5m, 1h30m, or seconds."
        )
    if seconds > _LONGEST_DURATION:
        raise ProblemError(f"{quoted(value)} is longer than a year", "Give a shorter duration.")
    return seconds


def _positive_duration(node: Node) -> float:
    if not (seconds := _duration(node)):
        raise ProblemError("the duration is zero", "Give a longer one, such as 5m.")
    return seconds


def _amount(node: Node) -> Amount:
    value = text(node)
    if re.fullmatch(_WHOLE_NUMBER, value):
        return Amount(int(value))
    if (found := re.fullmatch(f"({_NUMBER}) ?%", value)) and float(found[1]) <= 100:
        return Amount(float(found[1]), percent=True)
    raise ProblemError(
        f"{quoted(value)} is not an amount", "Give a count, or a percentage up to 100%."
    )


def _day(node: Node) -> date:
    value = text(node)
    try:
        return date.fromisoformat(value)
    except ValueError:
        raise ProblemError(f"{quoted(value)} is not a date", "Write it as 2027-12-20.") from None


def _selector(node: Node) -> str:
    if not isinstance(node, Scalar):
        raise ProblemError("a selector is one line of text", selectors.SYNTAX)
    refuse_tag(node, "selector")
    value = text(node)
    try:
        selectors.parse(value)
    except selectors.SelectorError as error:
        raise ProblemError(str(error), selectors.SYNTAX) from None
    return value


def _cron(node: Node) -> str:
    value = text(node)
    try:
        cron.check(value)
    except ValueError as error:
        raise ProblemError(str(error), 'For 02:00 on weekdays, write "0 2 * * 1-5".') from None
    return value


def _time_zone(node: Node) -> str:
    value = text(node)
    try:
        ZoneInfo(value)
    except (KeyError, ValueError, OSError, TypeError):
        hint = suggest(value, sorted(available_timezones()), "Use a name such as Europe/Berlin.")
        raise ProblemError(f"unknown time zone {quoted(value)}", hint) from None
    return value


def _template(node: Node) -> Template:
    return expressions.parse(raw_text(node), node.line)


def _public_template(node: Node) -> Template:
    template = _template(node)
    for lookup in template.lookups:
        if lookup.root == "secrets":
            raise ProblemError(
                f"`{lookup}` would be exposed in a name, a path or a command line",
                "Secrets work in values, patches, credentials, and the URL and headers of a check.",
            )
    return template


def _command(node: Node, reading: Reading) -> tuple[Template, ...]:
    if not isinstance(node, Items) or not node.items:
        raise ProblemError(
            "a command is a list of words, as no shell is involved",
            "Write it as [sops, -d, values/secret.yaml].",
        )
    words = _WORDS.read(node, reading)
    if len(words) < len(node.items):
        raise Consequence  # A word could not be read, and has been reported.
    return words


def _one_or_more(node: Node, reading: Reading) -> tuple[Template, ...]:
    return _WORDS.read(Items(node.line, [node]) if isinstance(node, Scalar) else node, reading)


_DURATION_SCHEMA = {"type": ["string", "number"], "examples": ["90s", "5m", "1h30m"]}

TEXT = scalar(text)
FLAG = scalar(_flag, {"type": "boolean"})
COUNT = _whole_number(0)
POSITIVE_COUNT = _whole_number(1)
DURATION = scalar(_duration, _DURATION_SCHEMA)
POSITIVE_DURATION = scalar(_positive_duration, _DURATION_SCHEMA)
AMOUNT = scalar(_amount, {"type": ["integer", "string"], "examples": [3, "5%"]})
DAY = scalar(_day, {"type": "string", "format": "date"})
SELECTOR = Reader(lambda node, _: _selector(node), {"type": "string", "examples": ["env=prod"]})
"""It refuses null, because leaving a selector out selects everything."""
CRON = scalar(_cron, {"type": "string", "examples": ["0 2 * * 1-5"]})
TIME_ZONE = scalar(_time_zone, {"type": "string", "examples": ["Europe/Berlin"]})
NAMESPACE = _named(names.NAMESPACE)
CLUSTER = _named(names.CLUSTER)
IDENTIFIER = _named(names.IDENTIFIER)
PRIVATE = scalar(_template)
"""Text with expressions, which may use secrets."""
PUBLIC = scalar(_public_template)
"""Text with expressions, for places that others can see: it cannot use secrets."""
_WORDS = list_of(PUBLIC)
COMMAND = Reader(_command, _WORDS.schema)
ONE_OR_MORE = Reader(_one_or_more, {"anyOf": [{"type": "string"}, _WORDS.schema]}, null_unsets=True)
