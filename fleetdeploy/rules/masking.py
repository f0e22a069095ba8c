"""Hides secrets in text, in every spelling that a chart or Helm is likely to give them."""

import base64
import json
import re
from collections.abc import Iterable, Iterator
from dataclasses import fields, is_dataclass, replace
from enum import Enum
from typing import Any, TypeVar, cast
from urllib.parse import quote, quote_plus

from fleetdeploy.model.plan import WavePlan

MASK = "***"

# Anything shorter turns up inside ordinary words, so it is masked only where it stands alone.
_DISTINCTIVE = 6

# Fields that readers join events on. They hold names from the inventory, never values.
_IDENTIFIERS = {"id", "target", "claimants", "cluster", "namespace", "release", "wave", "run"}
_KEYWORDS = {"command", "pace", "level", "source", "change"}
_NEVER_MASKED = _IDENTIFIERS | _KEYWORDS

T = TypeVar("T")


class Masker:
    def __init__(self, secrets: Iterable[str] = ()) -> None:
        self._spellings: set[str] = set()
        self._short: re.Pattern[str] | None = None
        self._long: dict[str, set[int]] = {}
        self.add(secrets)

    def add(self, secrets: Iterable[str]) -> None:
        new = {spelling for secret in secrets for spelling in _spellings(secret)} - self._spellings
        self._spellings |= new
        # Lengths by start, as each of thousands of targets can have a secret, and all start alike.
        for spelling in new:
            if len(spelling) >= _DISTINCTIVE:
                self._long.setdefault(spelling[:_DISTINCTIVE], set()).add(len(spelling))
        if any(len(spelling) < _DISTINCTIVE for spelling in new):
            short = sorted((s for s in self._spellings if len(s) < _DISTINCTIVE), key=len)
            choices = "|".join(map(re.escape, reversed(short)))
            self._short = re.compile(rf"(?<![^\W_])(?:{choices})(?![^\W_])")

    def text(self, text: str) -> str:
        if self._long:
            text = self._mask_long(text)
        return self._short.sub(MASK, text) if self._short else text

    def deep(self, value: T) -> T:
        """A copy of an event, or of any other data, with all its free text masked."""
        return cast(T, self._walk(value, {})) if self._spellings else value

    def _mask_long(self, text: str) -> str:
        pieces: list[str] = []
        shown_from = 0
        for start in range(len(text) - _DISTINCTIVE + 1):
            for length in self._long.get(text[start : start + _DISTINCTIVE], ()):
                if text[start : start + length] in self._spellings:
                    if start >= shown_from:
                        pieces += [text[shown_from:start], MASK]
                    shown_from = max(shown_from, start + length)
        return "".join([*pieces, text[shown_from:]])

    def _walk(self, value: Any, seen: dict[str, str]) -> Any:
        if isinstance(value, Enum | WavePlan):
            return value
        if isinstance(value, str):
            if value not in seen:
                seen[value] = self.text(value)
            return seen[value]
        if isinstance(value, tuple | list):
            return type(value)(self._walk(item, seen) for item in value)
        if isinstance(value, dict):
            return {key: self._walk(item, seen) for key, item in value.items()}
        if is_dataclass(value) and not isinstance(value, type):
            masked = {
                field.name: self._walk(getattr(value, field.name), seen)
                for field in fields(value)
                if field.name not in _NEVER_MASKED
            }
            return replace(value, **masked)
        return value


def _spellings(secret: str) -> Iterator[str]:
    whole = secret.strip()
    if not whole:
        return
    # YAML indents and folds long text, so each line must be hidden by itself.
    lines = [line.strip() for line in whole.splitlines()]
    for text in (whole, *(line for line in lines if len(line) >= _DISTINCTIVE)):
        yield text
        yield text.replace("'", "''")
        yield json.dumps(text)[1:-1]
        yield json.dumps(text, ensure_ascii=False)[1:-1]
        yield _go_json(text)
    for text in {secret, whole}:
        raw = text.encode(errors="replace")
        yield quote(raw, safe="")
        yield quote_plus(raw)
        yield base64.b64encode(raw).decode()
        yield from _embedded_base64(raw)


def _go_json(text: str) -> str:
    quoted = json.dumps(text, ensure_ascii=False)[1:-1]
    return re.sub("[<>&]", lambda found: f"\\u{ord(found[0]):04x}", quoted)


def _embedded_base64(raw: bytes) -> Iterator[str]:
    """The characters that the secret alone decides, at each of its three possible offsets."""
    for offset, shared_with_prefix in enumerate((0, 2, 3)):
        encoded = base64.b64encode(bytes(offset) + raw).decode()
        core = encoded[shared_with_prefix : (offset + len(raw)) * 4 // 3]
        if len(core) >= _DISTINCTIVE:
            yield core
