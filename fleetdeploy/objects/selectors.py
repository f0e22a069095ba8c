"""Parses and matches label selectors. Values may hold `:`, `/` and `@`, as cluster names do."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from functools import lru_cache

KEY = r"[A-Za-z0-9](?:[A-Za-z0-9_./-]*[A-Za-z0-9])?"
VALUE = r"[A-Za-z0-9_.:/@+-]*"

_INTEGER = re.compile(r"-?[0-9]{1,18}")
_TERM = re.compile(
    rf"""\s*+(?:
        !\s*+(?P<absent>{KEY})
      | (?P<key>{KEY})
        (?: \s*+(?P<operator>==|=|!=|<|>)\s*+(?P<value>{VALUE})
          | \s++(?P<membership>in|notin)\s*+\((?P<values>[^()]*)\)
        )?
    )\s*+(?P<end>,|\Z)""",
    re.VERBOSE,
)
_OPERATORS = {"=": "in", "==": "in", "!=": "notin"}
SYNTAX = "Write terms such as env=prod, env!=dev, tier in (web,db) or !legacy, joined by commas."


class SelectorError(ValueError):
    """A selector that cannot be read."""


@dataclass(frozen=True, slots=True)
class Term:
    """One term of a selector, such as `env=prod`."""

    key: str
    operator: str
    values: frozenset[str] = frozenset()

    def matches(self, labels: Mapping[str, str]) -> bool:
        """Tell whether labels meet this term."""
        value = labels.get(self.key)
        match self.operator:
            case "in":
                return value in self.values
            case "notin":
                return value not in self.values
            case "exists":
                return value is not None
            case "absent":
                return value is None
        if value is None or not _INTEGER.fullmatch(value):
            return False
        (bound,) = self.values
        return int(value) < int(bound) if self.operator == "<" else int(value) > int(bound)


def terms(text: str | None) -> tuple[Term, ...]:
    """Return the terms of a selector that may be absent. Raises SelectorError."""
    return parse(text) if text else ()


def matches(text: str | None, labels: Mapping[str, str]) -> bool:
    """Tell whether labels meet a selector. With no selector, all do. Raises SelectorError."""
    return all(term.matches(labels) for term in terms(text))


@lru_cache(maxsize=256)
def parse(text: str) -> tuple[Term, ...]:
    """Return the terms of a selector, which must all hold. Raises SelectorError."""
    # Kubernetes reads an empty selector as "everything", but it more often comes from an unset
    # variable.
    if not text.strip():
        raise SelectorError("the selector is empty")
    parsed = []
    position = 0
    while found := _TERM.match(text, position):
        parsed.append(_term(found))
        if not found["end"]:
            return tuple(parsed)
        position = found.end()
    rest = text[position:].strip()
    raise SelectorError(
        f"the selector cannot be read from {rest[:60]!r} on"
        if rest
        else "the selector ends with a comma"
    )


def _term(found: re.Match[str]) -> Term:
    if found["absent"]:
        return Term(found["absent"], "absent")
    key, operator = found["key"], found["operator"]
    if found["membership"]:
        values = [value.strip() for value in found["values"].split(",")]
        if not any(values) or not all(re.fullmatch(VALUE, value) for value in values):
            raise SelectorError(f"the selector needs values between commas after `{key} in`")
        return Term(key, found["membership"], frozenset(values))
    if not operator:
        return Term(key, "exists")
    if operator in ("<", ">") and not _INTEGER.fullmatch(found["value"]):
        raise SelectorError(f"the selector needs a whole number after `{key}{operator}`")
    return Term(key, _OPERATORS.get(operator, operator), frozenset({found["value"]}))
