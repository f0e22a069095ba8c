"""`vars`: text stays as typed, except plain integers and true or false."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from fleetdeploy.inventory.parse.document import entries
from fleetdeploy.inventory.parse.report import Report
from fleetdeploy.rules.objects.yaml_nodes import Items, Node, Scalar, is_empty

# Helm holds numbers as floats, which keep 15 digits.
_INTEGER = re.compile(r"0|-?[1-9][0-9]{0,14}")
_BOOLEANS = {
    spelling: word == "true"
    for word in ("true", "false")
    for spelling in (word, word.title(), word.upper())
}


@dataclass(frozen=True, slots=True)
class Variables:
    values: Mapping[str, Any] = field(default_factory=dict)
    imported: bool = False
    """From a namespacesFrom file, which may have another author than the inventory."""
    columns: Mapping[str, str] | None = None
    """For a row of a spreadsheet: each heading, by its `folded` form."""

    def get(self, name: str) -> Any:
        if self.columns is not None:
            name = self.columns.get(folded(name), name)
        return self.values.get(name)


def folded(heading: str) -> str:
    """`Storage Class`, `storage_class` and `storageClass` name the same column."""
    return re.sub(r"[\s_-]", "", heading).casefold()


def typed(text: str) -> str | int | bool:
    return int(text) if _INTEGER.fullmatch(text) else _BOOLEANS.get(text, text)


def value_of(node: Node, report: Report, imported_from: str | None = None) -> Any:
    if isinstance(node, Scalar):
        # Programs write these files, and to them null is not a word.
        if imported_from and is_empty(node):
            return None
        return typed(node.text) if node.plain else node.text
    if isinstance(node, Items):
        return [value_of(item, report, imported_from) for item in node.items]
    return {
        name: value_of(value, report, imported_from)
        for name, (_, value) in entries(node, report, imported_from).items()
    }
