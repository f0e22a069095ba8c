"""Parses `${{ ... }}` in text, and fills it in where a URL or a query needs escaping."""

import re
from collections.abc import Callable
from dataclasses import dataclass, field
from urllib.parse import quote

from fleetdeploy.inventory.parse.errors import ProblemError, quoted, suggest
from fleetdeploy.inventory.parse.names import BUILT_IN_LABELS, VARIABLE

OPENING = "${{"

_NAMED_ROOTS = ("vars", "secrets", "env", "labels")
_TOKEN = re.compile(r"\$\$\{\{|\$\{\{(?P<body>[^{}]*)(?P<closed>\}\})?")
_BODY = re.compile(rf"(?P<root>\w+)(?:\.(?P<name>{VARIABLE.pattern}))?")
KNOWN_START = re.compile(
    rf"\$\{{\{{\s*(?:(?:{'|'.join(_NAMED_ROOTS)})\.|(?:{'|'.join(BUILT_IN_LABELS)})\s*\}})"
)
"""Matches the start of one of our expressions, and not those of GitHub Actions, for example."""
_FORMS = (
    "An expression is one of vars.NAME, secrets.NAME, env.NAME, labels.NAME, cluster and "
    "namespace. Write $${{ for a literal ${{."
)

# Noncharacters, which Unicode reserves for internal use, stand in for `{{` and `}}`.
_LEFT, _RIGHT = "\ufdd0\ufdd0", "\ufdd1\ufdd1"
_ON_ONE_LINE = re.compile(r"\$\{\{([^{}\n]*)\}\}")


@dataclass(frozen=True, slots=True)
class Lookup:
    """One expression, such as `vars.size` or `namespace`."""

    root: str
    name: str = ""

    @property
    def is_private(self) -> bool:
        """Whether its value comes from outside the inventory, and so may be a secret."""
        return self.root in ("secrets", "env")

    @property
    def outermost(self) -> "Lookup":
        """The lookup of the whole var that this one reads from: `vars.db` for `vars.db.size`."""
        return Lookup("vars", self.name.partition(".")[0]) if self.root == "vars" else self

    @property
    def written(self) -> str:
        """The expression in its braces."""
        return f"{OPENING} {self} }}}}"

    def __str__(self) -> str:
        return f"{self.root}.{self.name}" if self.name else self.root


@dataclass(frozen=True, slots=True)
class Template:
    """A text with expressions, as its literal parts and its look-ups in order."""

    parts: tuple[str | Lookup, ...] = field(repr=False)
    line: int

    @property
    def lookups(self) -> list[Lookup]:
        """The parts that are expressions."""
        return [part for part in self.parts if isinstance(part, Lookup)]

    @property
    def written(self) -> str:
        """The text with its expressions in their braces."""
        return "".join(part if isinstance(part, str) else part.written for part in self.parts)


def parse(text: str, line: int) -> Template:
    """Split a text into a template. Raises ProblemError."""
    parts: list[str | Lookup] = []
    position = 0
    for token in _TOKEN.finditer(text):
        parts.append(text[position : token.start()])
        # A token without a body is `$${{`, the escape for a literal opening.
        parts.append(OPENING if token["body"] is None else _lookup(token, line))
        position = token.end()
    parts.append(text[position:])
    return Template(tuple(part for part in parts if part), line)


def hide_braces(document: str) -> str:
    """Replace the braces of expressions, so that they need no quotes in `[...]` or `{...}`."""
    return _ON_ONE_LINE.sub(rf"${_LEFT}\1{_RIGHT}", document)


def restore_braces(text: str) -> str:
    """Undo `hide_braces` in one parsed key or value."""
    return text.replace(_LEFT, "{{").replace(_RIGHT, "}}")


def _lookup(token: re.Match[str], line: int) -> Lookup:
    if not token["closed"]:
        raise ProblemError("an expression has no closing `}}`", _FORMS, line)
    body = token["body"].strip()
    found = _BODY.fullmatch(body)
    if not found:
        raise ProblemError(f"{quoted(body)} is not a look-up", _FORMS, line)
    root, name = found["root"], found["name"]
    if root in (_NAMED_ROOTS if name else BUILT_IN_LABELS):
        return Lookup(root, name or "")
    forms = [
        *BUILT_IN_LABELS,
        *(f"{known}.{name or root}" for known in _NAMED_ROOTS if known != root),
    ]
    hint = _FORMS if root in _NAMED_ROOTS else suggest(body, forms, _FORMS)
    raise ProblemError(f"unknown expression {quoted(body)}", hint, line)


ValueOf = Callable[[Lookup], str]

_IN_AUTHORITY = re.compile(r"[^/?#]*//[^/?#]*")
_HOST = re.compile(r"(?:[\w.-]+|\[[0-9A-Fa-f:.]+\])(?::[0-9]+)?")

# Matches a PromQL query up to the quote that opens an unfinished string, if there is one.
_OPEN_STRING = re.compile(
    r"""(?P<before>(?:[^"'`#]|\#[^\n]*|"(?:\\.|[^"\\])*"|'(?:\\.|[^'\\])*'|`[^`]*`)*+)"""
    r"""(?P<quote>["'`])?""",
    re.DOTALL,
)
_PROMQL_WORD = re.compile(r"[A-Za-z0-9_:.]+")
_REGEX_SYNTAX = re.compile(r"[\\.+*?()|\[\]{}^$]")


def fill_url(template: Template, value_of: ValueOf) -> str:
    """Return a URL with its values escaped. An expression at the start is the base address."""
    text = ""
    for position, part in enumerate(template.parts):
        if isinstance(part, str):
            text += part
            continue
        value = value_of(part)
        rest = "".join(later for later in template.parts[position:] if isinstance(later, str))
        if not text:
            text = value.strip()
        elif _IN_AUTHORITY.fullmatch(text) and not re.match("[^/?#]*@", rest):
            # The value is in the host, and not in a login that an `@` will end.
            if not _HOST.fullmatch(value):
                raise _cannot_escape(part, "is not part of a host name", "Write the `/` before it.")
            text += value
        elif value in (".", "..") and "?" not in text:
            raise _cannot_escape(part, "would lead out of the URL's path", "Give it another value.")
        else:
            text += quote(value, safe="")
    return text


def fill_promql(template: Template, value_of: ValueOf) -> str:
    """Return a query with its values escaped. An expression alone is the whole query."""
    text = ""
    for part in template.parts:
        if isinstance(part, str):
            text += part
        elif len(template.parts) == 1:
            text = value_of(part)
        else:
            text += _in_promql(text, part, value_of(part))
    return text


def _in_promql(text: str, lookup: Lookup, value: str) -> str:
    """Return a value escaped for the point in the query that `text` has reached."""
    found = _OPEN_STRING.match(text)
    assert found
    if not (mark := found["quote"]):
        if not _PROMQL_WORD.fullmatch(value):
            hint = "Outside a quoted string, only a name, a number or a duration can stand."
            raise _cannot_escape(lookup, "would change the query", hint)
        return value
    if found["before"].rstrip().endswith(("=~", "!~")):
        value = _REGEX_SYNTAX.sub(r"\\\g<0>", value)
    if mark != "`":
        return value.replace("\\", "\\\\").replace(mark, f"\\{mark}").replace("\n", "\\n")
    if mark in value:
        raise _cannot_escape(
            lookup, "would end the query's string", "Put that string in double quotes."
        )
    return value


def _cannot_escape(lookup: Lookup, why: str, hint: str) -> ProblemError:
    """Return the error for a value that cannot be escaped. It may be secret, so it is not shown."""
    return ProblemError(f"the value of `{lookup}` {why}", hint, topic=str(lookup))
