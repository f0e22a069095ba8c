"""Recognises one setting of the inventory in several targets, though its text differs for each.

`${{ namespace }}.example.com` is one setting. A revision has it if its values hold the result for
its own target. An expression for a target's own vars, labels or secrets matches any text, because
no other target can prove those. A patch is a setting too, and a revision's entry has its digests.
"""

import glob
import json
import re
from collections.abc import Callable, Collection, Iterator, Mapping
from dataclasses import dataclass, replace
from fnmatch import fnmatchcase
from typing import Any

from fleetdeploy.model.digests import digest
from fleetdeploy.model.fleet import Patch, Target
from fleetdeploy.model.objects import Json
from fleetdeploy.objects import helm_yaml
from fleetdeploy.objects.fields import Path, dotted, leaves, rewritten, value_at

Mask = Callable[[Any], Any]

_EXPRESSION = re.compile(r"\$\{\{ [\w./-]+ \}\}")


@dataclass(frozen=True, slots=True)
class Setting:
    """A value with an expression, or a patch, as the inventory gives it to one target."""

    key: str
    """Identifies the setting, and is the same for all the targets that have it."""
    name: str
    marks: Collection[str] = ()
    """For a patch: the digests of which a revision must have one."""
    path: Path = ()
    value: Any = None
    """For a value: what a revision must have at `path`, with any text for an expression."""

    def is_in(self, values: Json | None, marks: Collection[str] = ()) -> bool:
        """Tell whether a revision with these values, and these digests of patches, has it."""
        if not self.path:
            return any(mark in marks for mark in self.marks)
        parent, key = value_at(values, self.path[:-1]), self.path[-1]
        return isinstance(parent, dict) and key in parent and _fits(parent[key], self.value)


def of_values(target: Target, values: Json) -> Iterator[Setting]:
    """Yield a target's values that come from expressions. `values` are its merged values."""
    templates = helm_yaml.merged_values(layer.written for layer in target.values if layer.written)
    if not templates:
        return
    as_written = helm_yaml.merged_values(layer.written or layer.content for layer in target.values)
    for path, leaf in leaves(templates):
        key = json.dumps([path, leaf], sort_keys=True)
        if not _EXPRESSION.search(key) or value_at(as_written, path) != leaf:
            continue
        steps, value = _filled([list(path), leaf], target.common_texts)
        setting = Setting(key, f"this value of {dotted(path)}", path=tuple(steps), value=value)
        # A later layer may have replaced the value under a key that an expression fills in.
        if replace(setting, value=rewritten(value, _any_if_secret)).is_in(values):
            yield setting


def _any_if_secret(scalar: Any) -> Any:
    """Make a text with a secret match anything, as an unselected target's secrets are not read."""
    return "${{ any }}" if "${{ secrets." in str(scalar) else scalar


def of_patches(target: Target, mask: Mask) -> Iterator[Setting]:
    """Yield each of a target's patches twice: by its result, and as it is written."""
    for patch in target.patches:
        name = f"this patch of {patch.kind}"
        if result := _marks([patch.definition], mask):
            yield Setting(result[0], name, result)
        if patch.written and (marks := _marks_of(patch, target, mask)):
            yield Setting(f"written {digest(patch.written)}", name, marks)


def patch_marks(target: Target, mask: Mask) -> tuple[str, ...]:
    """Return the digests by which a revision's entry names a target's patches."""
    marks = (mark for patch in target.patches for mark in _marks_of(patch, target, mask))
    return tuple(dict.fromkeys(marks))


def _marks_of(patch: Patch, target: Target, mask: Mask) -> list[str]:
    written = _filled(list(patch.written or patch.definition), target.common_texts)
    return _marks([patch.definition, written], mask)


def _marks(definitions: list[Any], mask: Mask) -> list[str]:
    """Digest the definitions that hold no secret, which could be guessed from a digest."""
    return [digest(found, 16) for found in map(list, definitions) if mask(found) == found]


def _filled(written: Any, texts: Mapping[str, str]) -> Any:
    """Return a copy in which the expressions that have a text are filled in."""

    def fill(scalar: Any) -> Any:
        if not isinstance(scalar, str):
            return scalar
        return _EXPRESSION.sub(lambda found: texts.get(found[0], found[0]), scalar)

    return rewritten(written, fill)


def _fits(value: Any, wanted: Any) -> bool:
    """Tell whether a value is as wanted. Any text can stand for an expression."""
    if isinstance(wanted, dict):
        same_shape = isinstance(value, dict) and value.keys() == wanted.keys()
        return same_shape and all(_fits(value[key], wanted[key]) for key in wanted)
    if isinstance(wanted, list):
        same_shape = isinstance(value, list) and len(value) == len(wanted)
        return same_shape and all(map(_fits, value, wanted))
    text, parts = helm_yaml.as_text(value), _EXPRESSION.split(helm_yaml.as_text(wanted))
    if len(parts) == 1:
        return text == parts[0]
    return fnmatchcase(text, "*".join(map(glob.escape, parts)))
