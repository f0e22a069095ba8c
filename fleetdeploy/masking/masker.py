"""Hides secrets in text, however a chart, Helm or a server has quoted, encoded or cut them."""

import re
from collections.abc import Iterable, Iterator
from functools import cache, lru_cache
from typing import Any, TypeVar, cast

from fleetdeploy.masking import credentials, encodings, events
from fleetdeploy.masking.events import Mask
from fleetdeploy.masking.parts import LINE_OF_A_KEY, Parts, is_word, main_word
from fleetdeploy.masking.unescaping import Span, unescaped, unfolded
from fleetdeploy.objects.fields import rewritten

MASK = "***"

DISTINCTIVE = 6
"""A shorter secret turns up inside ordinary words, so it is masked only where it stands alone."""

_WORD_START = re.compile(r"(?<![^\W_])\S")
_WORD_SEPARATORS = " -_.,"
_BETWEEN_WORDS = re.compile(f"[{re.escape(_WORD_SEPARATORS)}]+")
_WORDS_OF_A_PASSPHRASE = 4
_WITHIN_A_LINE = re.compile(r"\S(?:[^\n]*\S)?")
# With up to this many distinct prefixes, searching for each is quicker than testing each position.
_FEW_STARTS = 100
_LONG_NUMBER = re.compile(r"(?<![\w.+/-])[0-9]{7,}(?![\w.+/-])")
_SHORTEST_FIELD = 4
_MOST_ENCODINGS = 3
_CACHE_SIZE = 4096
_LONGEST_CACHED = 1000

T = TypeVar("T")


class Masker:
    """Hides whole secrets and, unless `parts` is off, any part long enough to give one away."""

    def __init__(self, secrets: Iterable[str] = (), *, parts: bool = True) -> None:
        self._secrets: set[str] = set()
        self._sought: set[str] = set()
        # These map the start of each sought form to the lengths of the forms that start so. At any
        # position, one look-up for each length then finds any of thousands of secrets.
        self._long: dict[str, set[int]] = {}
        self._short: dict[str, set[int]] = {}
        self._parts = Parts() if parts else None
        # Most short texts recur, because the targets' objects are alike.
        self._cached = lru_cache(maxsize=_CACHE_SIZE)(self._masked)
        self.add(secrets)

    def add(self, secrets: Iterable[str]) -> None:
        """Hide these secrets too from now on."""
        for secret in set(secrets) - self._secrets:
            self._secrets.add(secret)
            self._cached.cache_clear()
            # A secret that is given in base64 may be decoded, by the chart or by Kubernetes.
            decoded = encodings.base64_text(secret.strip()) if len(secret) > DISTINCTIVE else None
            self._look_for([*_forms(secret), *_forms(decoded or "")])
            if self._parts:
                for spelling in {decoded or secret, *_rejoined(secret)}:
                    self._parts.add(spelling)
                self._look_for(_inner_secrets(decoded or secret))

    def exempt(self, names: Iterable[str]) -> None:
        """Keep showing these public names, also where one of them is a part of a secret."""
        if self._parts:
            self._parts.exempt(names)
            self._cached.cache_clear()

    def text(self, text: str) -> str:
        """Mask a text, and keep its lines and their indentation."""
        if not self._sought:
            return text
        return self._cached(text) if len(text) <= _LONGEST_CACHED else self._masked(text)

    def deep(self, value: T) -> T:
        """Copy an event, or any other data, with all its free text masked."""
        if not self._sought:
            return value
        # Many targets of one plan have the same long diff.
        return cast(T, events.masked(value, cache(self.text)))

    def _look_for(self, forms: Iterable[str]) -> None:
        for form in filter(None, forms):
            self._sought.add(form)
            if len(form) >= DISTINCTIVE:
                self._long.setdefault(form[:DISTINCTIVE], set()).add(len(form))
            else:
                self._short.setdefault(form[0], set()).add(len(form))

    def _masked(self, text: str) -> str:
        pieces: list[str] = []
        shown_from = 0
        for start, end in _united(self._secrets_in(text)):
            pieces += [text[shown_from:start], _WITHIN_A_LINE.sub(MASK, text[start:end])]
            shown_from = end
        return "".join([*pieces, text[shown_from:]])

    def _secrets_in(self, text: str, layers: int = _MOST_ENCODINGS) -> Iterator[Span]:
        """Find secrets and their parts, through escapes and up to `layers` encodings."""
        # Search the raw text too, since a `%` or a backslash before a secret looks like an escape.
        yield from self._matches(text)
        plain = unescaped(text)
        normalised = unfolded(plain)
        if normalised.text != text:
            yield from map(normalised.source, self._matches(normalised.text))
        if self._parts:
            yield from self._parts.find(plain)
        if layers == 0:
            return
        for span, inner in encodings.decoded_runs(plain.text):
            if any(self._secrets_in(inner, layers - 1)):
                yield plain.source(span)

    def _matches(self, text: str) -> Iterator[Span]:
        """Find the whole secrets in a text, without decoding it."""
        for start in self._starts(text):
            for length in self._long[text[start : start + DISTINCTIVE]]:
                if start + length <= len(text) and text[start : start + length] in self._sought:
                    yield start, start + length
        # Skip text that was decoded by mistake, which could hold a short secret by chance.
        if self._short and not text.endswith(encodings.GARBAGE):
            yield from self._standing_alone(text)

    def _standing_alone(self, text: str) -> Iterator[Span]:
        for first in _WORD_START.finditer(text):
            for length in self._short.get(first[0], ()):
                start, end = first.start(), first.start() + length
                is_alone = end <= len(text) and not text[end : end + 1].isalnum()
                if is_alone and text[start:end] in self._sought:
                    yield start, end

    def _starts(self, text: str) -> Iterator[int]:
        """Find the positions at which a long secret may start."""
        if len(self._long) > min(_FEW_STARTS, len(text)):
            yield from (at for at in range(len(text)) if text[at : at + DISTINCTIVE] in self._long)
            return
        for start in self._long:
            at = -1
            while (at := text.find(start, at + 1)) >= 0:
                yield at


def _forms(secret: str) -> Iterator[str]:
    """Yield a secret, and those of its spellings that decoding the searched text would miss."""
    whole = secret.strip()
    if not whole:
        return
    yield from (whole, _normalised(whole))
    # A log's tail or a message may hold only some of the lines.
    for line in _lines_of_text(whole):
        yield from (form for form in (line, _normalised(line)) if len(form) >= DISTINCTIVE)
    if len(whole) < encodings.SHORTEST_DECODED:
        for text in {secret, whole}:
            yield from encodings.base64_forms(text.encode(errors="replace"))
    yield from encodings.number_forms(whole)


def _rejoined(secret: str) -> list[str]:
    """Return a passphrase with each usual separator, as a template may rejoin its words."""
    words = _BETWEEN_WORDS.split(secret.strip())
    if len(words) < _WORDS_OF_A_PASSPHRASE or not all(map(is_word, words)):
        return []
    return [separator.join(words) for separator in _WORD_SEPARATORS]


def _inner_secrets(secret: str) -> Iterator[str]:
    """Yield what a chart may take out of a secret, such as a URL's password or a field of JSON."""
    text = "\n".join(_lines_of_text(secret))
    candidates = [*credentials.embedded(text), main_word(text)]
    yield from (inner for inner in candidates if len(inner) >= DISTINCTIVE)
    for value in [*credentials.secret_fields(text), *_LONG_NUMBER.findall(text)]:
        is_plain = value.isalpha() or value.isdecimal()
        if len(value) >= (DISTINCTIVE if is_plain else _SHORTEST_FIELD):
            yield from _forms(value)


def _lines_of_text(secret: str) -> list[str]:
    """Return a secret's lines, except the base64 lines of a PEM key, which `Parts` finds."""
    return [
        line for line in map(str.strip, secret.splitlines()) if not LINE_OF_A_KEY.fullmatch(line)
    ]


def _normalised(text: str) -> str:
    return unfolded(unescaped(text)).text.strip()


def _united(spans: Iterable[Span]) -> list[Span]:
    """Sort spans, and merge those that overlap."""
    united: list[Span] = []
    for start, end in sorted(spans):
        if united and start < united[-1][1]:
            united[-1] = united[-1][0], max(end, united[-1][1])
        else:
            united.append((start, end))
    return united


def masked_data(value: Any, mask: Mask, *, keep_types: bool = False) -> Any:
    """Mask each key and scalar.

    With `keep_types`, a secret number becomes 0 and a boolean stays.
    """

    def masked(scalar: Any) -> Any:
        if isinstance(scalar, str):
            return mask(scalar)
        if mask(str(scalar)) == str(scalar) or (keep_types and isinstance(scalar, bool | None)):
            return scalar
        return 0 if keep_types else MASK

    return rewritten(value, masked)
