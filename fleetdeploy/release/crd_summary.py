"""Summarises how the versions of a CRD change, where its whole diff is too long to read."""

from collections.abc import Iterator

from fleetdeploy.model.objects import Json
from fleetdeploy.model.text import counted, field_value
from fleetdeploy.objects.conditions import section
from fleetdeploy.release.crd_changes import schema_of, versions_of

_NESTED = "properties", "items", "additionalProperties"
_LONGEST_VALUE = 60


def without_versions(crd: Json) -> Json:
    """Return a CRD without its versions, which leaves it short enough for an ordinary diff."""
    spec = {key: value for key, value in section(crd, "spec").items() if key != "versions"}
    return {**crd, "spec": spec} if spec else crd


def version_changes(old: Json, new: Json) -> Iterator[str]:
    """Yield the lines that summarise how the versions of a CRD change.

    A line starts with `+` for an addition, `-` for a removal and `!` for a change. `old` is empty
    for a new CRD, and `new` for a removed one.
    """
    before, after = _versions(old), _versions(new)
    for name in dict.fromkeys([*before, *after]):
        if name not in after:
            yield f"-version {name}{_role(before[name])}"
        elif name not in before:
            yield f"+version {name}{_role(after[name])}"
        elif before[name] != after[name]:
            yield f" version {name}:"
            yield from _changes_within(before[name], after[name])


def _changes_within(old: Json, new: Json) -> Iterator[str]:
    """Yield the lines that summarise the changes within one version."""
    yield from (f"!  {line}" for line in _differences(old, new, skip=("schema",)))
    found = list(_field_changes("", schema_of(old), schema_of(new)))
    # Removals first, since they are what breaks stored objects.
    yield from sorted(filter(None, found), key=lambda line: "-!+".index(line[0]))
    if reworded := found.count(None):
        yield f"!  {counted(reworded, 'description')} reworded"


def _field_changes(path: str, old: Json, new: Json) -> Iterator[str | None]:
    """Yield a line for each field of a schema that changes, and None for each new description.

    An added or removed field gets one line, and its children get none.
    """
    if old.get("description") != new.get("description"):
        yield None
    before, after = _children(path, old), _children(path, new)
    for difference in _differences(_keywords(old), _keywords(new), skip=("description",)):
        yield f"!  {path or 'the root'}: {difference}"
    for child in sorted({*before, *after}):
        if child not in after:
            yield f"-  {child}"
        elif child not in before:
            yield f"+  {child}"
        elif before[child] != after[child]:
            yield from _field_changes(child, before[child], after[child])


def _children(path: str, schema: Json) -> dict[str, Json]:
    dot = "." if path else ""
    found = {f"{path}{dot}{name}": child for name, child in section(schema, "properties").items()}
    found |= {f"{path}[]": schema.get("items"), f"{path}{dot}*": schema.get("additionalProperties")}
    return {name: child for name, child in found.items() if isinstance(child, dict)}


def _keywords(schema: Json) -> Json:
    """Return a schema without the schemas of its children."""
    return {k: v for k, v in schema.items() if not (k in _NESTED and isinstance(v, dict))}


def _differences(old: Json, new: Json, skip: tuple[str, ...]) -> Iterator[str]:
    for key in sorted({*old, *new} - {*skip}):
        if old.get(key) != new.get(key):
            was, now = field_value(old.get(key)), field_value(new.get(key))
            short = max(len(was), len(now)) <= _LONGEST_VALUE
            yield f"{key} is {now}, was {was}" if short else f"{key} changed"


def _versions(crd: Json) -> dict[str, Json]:
    return {str(version.get("name")): version for version in versions_of(crd)}


def _role(version: Json) -> str:
    roles = [role for role in ("served", "storage", "deprecated") if version.get(role)]
    return f" ({', '.join(roles)})" if roles else ""
