"""Finds parts of secrets in a text, in time that does not depend on the number of secrets.

Each secret is cut into overlapping windows of eight characters, and each window of the text is
looked up among them. Case, quotes and white space are ignored, so wrapping hides nothing.
"""

import re
import string
from collections.abc import Iterable, Iterator

from fleetdeploy.masking.unescaping import GAPS, Rewritten, Span, unescaped

_WINDOW = 8
# Plain words also turn up by chance, so it takes more of them to give a secret away.
_FEWEST_PLAIN_LETTERS = 12
# A secret longer than this, such as a private key, is cut into windows that do not overlap, to save
# memory.
_LONG_SECRET = 256

LINE_OF_A_KEY = re.compile(r"[A-Za-z0-9+/]{64,76}")
_LOWER_CASE = str.maketrans(string.ascii_uppercase, string.ascii_lowercase)
_TOKEN = re.compile(r"[A-Za-z0-9]+")
_WORD = re.compile(r"((?:[a-z]++|[A-Z][a-z]{2,}+)(?:[A-Z][a-z]{2,}+)*+|[A-Z]++)\d{0,4}")
_UNPRONOUNCEABLE = re.compile(r"[^aeiouy]{5}|^[^aeiouy]{3,}$", re.I)
_PIECE = re.compile(r"[A-Z]?[a-z]+|[A-Z]+|\d+")
_FEWEST_PIECES_IN_A_JUMBLE = 7
_SEPARATORS = "-_./:,= "
_NAME_CHARACTERS = string.ascii_lowercase + string.digits + "-"
_LONGEST_NAME = 63

# Matches the parts of a connection string or a credentials file that are not secret, such as the
# scheme, the host and the user.
_HARMLESS = re.compile(
    r"""
      \b(?:jdbc:)?[a-z][a-z0-9+]{1,20}://(?:[a-z_-]{0,20}:(?=\S{1,256}@))?
    | (?:(?<=://)|@(?:tcp\()?)(?P<host>[a-z0-9.,:-]{1,253}+)\)?(?![^\s/?]{0,256}@)
      (?:/[a-z_-]{1,20}\d{0,4}(?![^\s?;"']))?
    | (?<![\w.-])(?:[a-z0-9-]{1,63}+\.){1,8}(?:com|net|org|io|local|internal|svc)(?![\w-])
    | [?&;]?\b(?i:host(?:name|addr)?|server|data\ source|port|database|dbname|initial\ catalog
        |user(?:name|\ id)?|ssl-?mode)["']?\ ?[=:]\ ?["']?[\w.,:-]{1,253};?
    | -----(?:BEGIN|END)\ [A-Z ]{1,40}-----
    """,
    re.VERBOSE,
)
_HAS_LOGIN = re.compile(r"://|@tcp\(")

# The classes of a secret's characters: random, part of a word, or public.
_RANDOM, _WORDS, _PUBLIC = "r", "w", "p"


class Parts:
    """An index of the windows of every secret, which finds parts of secrets in a text."""

    def __init__(self) -> None:
        self._is_random: dict[str, bool] = {}
        """Every window of a secret, and whether it has a random character or only words."""
        self._names: set[str] = set()

    def add(self, secret: str) -> None:
        """Remember the windows of a secret, apart from those that are public."""
        plain = unescaped(secret).text
        text = _squeezed(plain)
        if len(text) < _WINDOW:
            return
        classes = "".join(map(_classes, plain.split("\n")))
        last = len(text) - _WINDOW
        step = _WINDOW if len(text) > _LONG_SECRET else 1
        for start in (*range(0, last, step), last):
            window, window_classes = text[start : start + _WINDOW], classes[start : start + _WINDOW]
            if _RANDOM in window_classes:
                self._is_random[window] = True
            elif _WORDS in window_classes:
                self._is_random.setdefault(window, False)

    def exempt(self, names: Iterable[str]) -> None:
        """Let these names be shown, even where one is a part of a secret."""
        self._names.update(names)

    def find(self, plain: Rewritten) -> Iterator[Span]:
        """Yield the span, in the original text, of each part that gives a secret away."""
        text, known = _squeezed(plain.text), self._is_random
        starts = [at for at in range(len(text) - _WINDOW + 1) if text[at : at + _WINDOW] in known]
        if not starts:
            return
        places = Rewritten(plain.text).sub(GAPS, lambda _: "")
        for stretch in _stretches(starts):
            start, end = stretch[0], stretch[-1] + _WINDOW
            is_random = any(known[text[at : at + _WINDOW]] for at in stretch)
            if is_random or sum(map(str.isalnum, text[start:end])) >= _FEWEST_PLAIN_LETTERS:
                span = places.source((start, end))
                if not self._is_a_name(plain.text, span):
                    yield plain.source(span)

    def _is_a_name(self, text: str, span: Span) -> bool:
        """Tell whether the part is an exempt name, or lies within one."""
        start, end = span
        before, after = text[max(0, start - _LONGEST_NAME) : start], text[end : end + _LONGEST_NAME]
        start -= len(before) - len(before.rstrip(_NAME_CHARACTERS))
        end += len(after) - len(after.lstrip(_NAME_CHARACTERS))
        part = text[span[0] : span[1]].strip(_SEPARATORS)
        return part in self._names or text[start:end] in self._names


def is_word(token: str) -> bool:
    """Tell whether letters and digits read like `orders`, `adminPassword` or `web2`."""
    word = _WORD.fullmatch(token)
    return word is not None and not _UNPRONOUNCEABLE.search(word[1])


def reads_like_words(text: str) -> bool:
    """Tell whether nothing in a text looks random, as in `orders-db-2`."""
    tokens = _TOKEN.findall(text)
    return all(is_word(token) or (token.isdecimal() and len(token) <= 4) for token in tokens)


def looks_generated(name: str) -> bool:
    """Tell whether a name has a jumble of cases or digits that nobody would have chosen."""
    for token in _TOKEN.findall(name):
        pieces = len(_PIECE.findall(token))
        if pieces >= _FEWEST_PIECES_IN_A_JUMBLE and len(token) < pieces * 2.5:
            return True
    return False


def main_word(secret: str) -> str:
    """Return the word that makes up most of a secret, as in `*swordfish1`, if there is one."""
    longest: str = max(re.findall("[A-Za-z]+", secret), key=len, default="")
    return longest if len(longest) * 3 > len(secret) * 2 else ""


def _squeezed(text: str) -> str:
    # `lower` would change the length of some text that is not ASCII.
    return GAPS.sub("", text).translate(_LOWER_CASE)


def _stretches(starts: list[int]) -> Iterator[list[int]]:
    """Group the windows that overlap or touch."""
    stretch = starts[:1]
    for start in starts[1:]:
        if start > stretch[-1] + _WINDOW:
            yield stretch
            stretch = []
        stretch.append(start)
    yield stretch


def _classes(line: str) -> str:
    """Return the class of each character, leaving out quotes, white space and other `GAPS`."""
    if LINE_OF_A_KEY.fullmatch(line):
        return _RANDOM * len(_squeezed(line))
    classes = [_WORDS if character in _SEPARATORS else _RANDOM for character in line]
    for token in _TOKEN.finditer(line):
        if is_word(token[0]):
            letters = len(token[0].rstrip(string.digits))
            classes[token.start() : token.start() + letters] = _WORDS * letters
    for found in _HARMLESS.finditer(line):
        # Outside a URL or a DSN, text after an `@` may be part of a password, and not a host.
        if not found["host"] or _HAS_LOGIN.search(line, max(0, found.start() - 512), found.end()):
            classes[found.start() : found.end()] = _PUBLIC * len(found[0])
    for gap in GAPS.finditer(line):
        classes[gap.start() : gap.end()] = [""] * len(gap[0])
    return "".join(classes)
