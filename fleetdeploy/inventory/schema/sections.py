"""Reads the inventory's mappings and lists into objects, and goes on after a problem.

A key that is wrong keeps its default, and an item that is wrong is left out, so that the rest of
the file can still be checked in the same pass. A validation library would have to be wrapped at
every key to do that, and building its models would delay the start of every command.
"""

import re
from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, ClassVar, Generic, Self, TypeVar, cast

from fleetdeploy.inventory.parse.document import entries, mark_unread
from fleetdeploy.inventory.parse.errors import Consequence, ProblemError, Report, closest, quoted
from fleetdeploy.model.objects import Json
from fleetdeploy.objects.fields import rewritten
from fleetdeploy.objects.yaml_nodes import Items, Node, Pairs, Scalar, is_empty

T = TypeVar("T")
U = TypeVar("U")
S = TypeVar("S", bound="Section")

# An editor takes `1.10` for a number and `true` for a boolean, while fleetdeploy reads both as
# text. So the schema of a text must allow all three types.
TEXT_SCHEMA: Json = {"type": ["string", "number", "boolean"]}


@dataclass(frozen=True, slots=True)
class Reading:
    """The key that is being read, and the report that gets its problems."""

    key: str
    report: Report


@dataclass(frozen=True, slots=True)
class Reader(Generic[T]):
    """A type of value: how it is read from its node, and how editors check it."""

    read: Callable[[Node, Reading], T]
    """It raises ProblemError or Consequence."""
    schema: Any
    """A JSON Schema, in which a section's class stands for a reference to that section."""
    null_unsets: bool = False
    """Whether a key that is set to null counts as left out."""

    def skips(self, node: Node) -> bool:
        """Tell whether a key with this value counts as left out."""
        return self.null_unsets and is_written_null(node)

    def converted(self, convert: Callable[[T], U]) -> "Reader[U]":
        """Return a reader that passes what this one reads through a function."""
        return Reader(lambda node, reading: convert(self.read(node, reading)), self.schema)


@dataclass(frozen=True, slots=True)
class _Key:
    """The declaration of one key of a section."""

    reader: Reader[Any]
    description: str
    default: Any = None
    is_required: bool = False


def required(reader: Reader[T], description: str) -> T:
    """Declare a key that a section must have."""
    return cast(T, _Key(reader, description, is_required=True))


def optional(reader: Reader[T], description: str) -> T | None:
    """Declare a key that is None unless it is given."""
    return cast(T, _Key(reader, description))


def defaulted(reader: Reader[T], default: T, description: str) -> T:
    """Declare a key that has a default."""
    return cast(T, _Key(reader, description, default))


def many(item: Reader[T], description: str) -> tuple[T, ...]:
    """Declare a key that holds a list, which is empty unless it is given."""
    return defaulted(list_of(item), (), description)


def section(kind: type[S]) -> Reader[S]:
    """Return the reader of a mapping with known keys."""
    return Reader(lambda node, reading: kind.read(node, reading.report), kind)


def list_of(item: Reader[T]) -> Reader[tuple[T, ...]]:
    """Return the reader of a list."""

    def read(node: Node, reading: Reading) -> tuple[T, ...]:
        if is_empty(node):
            return ()
        if not isinstance(node, Items):
            hint = "Start each item with a dash, or write [one, two]."
            raise ProblemError("expected a list", hint)
        items = (_read_or_report(item, member, reading) for member in node.items)
        return tuple(found for found in items if found is not None)

    return Reader(read, {"type": "array", "items": item.schema})


def by_name(check_name: Callable[[str], object], item: Reader[T]) -> Reader[dict[str, T]]:
    """Return the reader of a mapping whose keys the user chooses."""

    def read(node: Node, reading: Reading) -> dict[str, T]:
        found, report = {}, reading.report
        for name, (key, value) in entries(mapping(node), report).items():
            with report.catching(key.line, entry=key):
                check_name(name)
                if item.skips(value):
                    continue
                with report.catching(value.line, entry=value):
                    found[name] = item.read(value, Reading(name, report))
            if name not in found:
                report.unread_keys.add(name)
        return found

    return Reader(read, {"type": "object", "additionalProperties": item.schema})


def is_written_null(node: Node) -> bool:
    """Tell whether a node is an explicit `null` or `~`, and not a value that was left blank."""
    return isinstance(node, Scalar) and bool(node.text) and is_empty(node)


def mapping(node: Node) -> Pairs:
    """Return a node as a mapping. An empty value is an empty mapping."""
    if is_empty(node):
        return Pairs(node.line, [])
    if not isinstance(node, Pairs):
        hint = "Write `key: value` lines, with no dash before them."
        raise ProblemError("expected a mapping", hint)
    return node


class Section:
    """A mapping of the inventory with known keys. Each key is an attribute, in snake case."""

    shorthand: ClassVar[str | None] = None
    """The key that a single value stands for, where one may replace the mapping."""
    ignored_prefix: ClassVar[str | None] = None
    keys: ClassVar[dict[str, tuple[str, _Key]]] = {}
    """Each key's attribute and declaration, by its name in the file."""

    def __init_subclass__(cls) -> None:
        """Collect the declared keys, and leave their defaults in their place."""
        cls.keys = {}
        for base in reversed(cls.__bases__):
            cls.keys |= getattr(base, "keys", {})
        for attribute, key in list(vars(cls).items()):
            if isinstance(key, _Key):
                cls.keys[_key_name(attribute)] = attribute, key
                setattr(cls, attribute, key.default)

    def __init__(self, line: int, **given: Any) -> None:
        self.line = line
        self.given = given
        """The attributes that the file gives. One that could not be read has its default."""
        vars(self).update(given)

    def replaced(self, **changes: Any) -> Self:
        """Return a copy with other values for some attributes."""
        return type(self)(self.line, **self.given | changes)

    def gives(self, *attributes: str) -> list[str]:
        """Return the keys of those attributes that the file has, even if they could not be read."""
        return [_key_name(attribute) for attribute in attributes if attribute in self.given]

    def require_readable(self, attributes: Iterable[str]) -> None:
        """Raise Consequence if the file has one of these attributes, and it could not be read."""
        if any(name in self.given and self.given[name] is None for name in attributes):
            raise Consequence

    def check(self) -> None:
        """Raise a ProblemError if the keys do not go together."""

    @classmethod
    def read(cls, node: Node, report: Report) -> Self:
        """Read the section from its node. Raises ProblemError or Consequence."""
        nodes = cls._nodes(node, report)
        given = {}
        lacks_required = False
        fell_back_on_default = False
        # In the shorthand form, a null must be an error, and not unset the only key.
        may_unset = isinstance(node, Pairs)
        for name, (attribute, key) in cls.keys.items():
            if name in nodes:
                if may_unset and not key.is_required and key.reader.skips(nodes[name]):
                    continue
                value = _read_or_report(key.reader, nodes[name], Reading(name, report))
                given[attribute] = key.default if value is None else value
                if value is None and key.default is not None:
                    fell_back_on_default = True
            elif key.is_required:
                error = ProblemError(f"`{name}` is missing", f"Add `{name}: ...` here.")
                report.add(error, node.line)
            if key.is_required and given.get(attribute) is None:
                lacks_required = True
        if lacks_required:
            raise Consequence
        found = cls(node.line, **given)
        try:
            found.check()
        except ProblemError:
            # A key that could not be read has its default, which may be what caused this conflict.
            if fell_back_on_default:
                raise Consequence from None
            raise
        return found

    @classmethod
    def _nodes(cls, node: Node, report: Report) -> dict[str, Node]:
        """Return the node of each known key. A misspelled key is reported, and read as meant."""
        if cls.shorthand and isinstance(node, Scalar):
            return {cls.shorthand: node}
        found, known = entries(mapping(node), report), cls.keys
        nodes = {name: value for name, (_, value) in found.items() if name in known}
        for name, (key, value) in found.items():
            if name in known or (cls.ignored_prefix and name.startswith(cls.ignored_prefix)):
                continue
            unused = () if report.is_full else (other for other in known if other not in nodes)
            meant = closest(name, unused)
            if meant and isinstance(value, Pairs) and not _accepts(known[meant][1], value, report):
                meant = None
            hint = f"Did you mean `{meant}`?" if meant else f"The keys here: {', '.join(known)}."
            report.add(ProblemError(f"unknown key {quoted(name)}", hint), key.line)
            mark_unread(value, report)
            # If a key that is already there is closer, the guess is too weak to act on.
            if meant and meant == closest(name, known):
                nodes[meant] = value
        return nodes


def _key_name(attribute: str) -> str:
    """Return an attribute's key in the file: `ca_file` is `caFile`, and `from_` is `from`."""
    return re.sub("_(.?)", lambda found: found[1].upper(), attribute)


def _read_or_report(reader: Reader[T], node: Node, reading: Reading) -> T | None:
    """Read a node, or report its problem and return None."""
    try:
        return reader.read(node, reading)
    except ProblemError as error:
        named = ProblemError(f"{reading.key}: {error.cause}", error.hint, error.line)
        reading.report.add(named, node.line)
    except Consequence:
        pass
    mark_unread(node, reading.report)
    return None


def _accepts(key: _Key, node: Node, report: Report) -> bool:
    """Tell whether a key could have this value. Nothing is reported."""
    try:
        with suppress(Consequence):
            key.reader.read(node, Reading("", Report(report.file)))
    except ProblemError:
        return False
    return True


def schema_of(top: type[Section]) -> Json:
    """Return the JSON Schema of a section, with a definition for each section inside it."""
    definitions: Json = {}

    def refer(part: Any) -> Any:
        if not isinstance(part, type):
            return part
        if part.__name__ not in definitions:
            definitions[part.__name__] = describe(part)
        return {"$ref": f"#/$defs/{part.__name__}"}

    def describe(kind: type[Section]) -> Json:
        properties = {}
        for name, (_, key) in kind.keys.items():
            own = rewritten(key.reader.schema, refer) | {"description": key.description}
            if isinstance(key.default, str | int | float):
                own["default"] = key.default
            elif key.default and isinstance(key.default, tuple):
                own["default"] = list(key.default)
            properties[name] = own
        schema = {"type": "object", "properties": properties, "additionalProperties": False}
        if needed := [name for name, (_, key) in kind.keys.items() if key.is_required]:
            schema["required"] = needed
        if kind.shorthand:
            schema["type"] = ["object", *TEXT_SCHEMA["type"]]
        if kind.ignored_prefix:
            schema["patternProperties"] = {f"^{kind.ignored_prefix}": {}}
        return schema

    return {**describe(top), "$defs": definitions}
