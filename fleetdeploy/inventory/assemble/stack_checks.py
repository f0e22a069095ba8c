"""The mistakes in a stack that show before any target is made."""

from collections.abc import Iterator
from graphlib import CycleError, TopologicalSorter

from fleetdeploy.inventory.assemble.stack import every_layer
from fleetdeploy.inventory.parse.report import Mistake, Report, suggest
from fleetdeploy.inventory.schema.release_spec import PlaceLayer
from fleetdeploy.inventory.schema.spec import InventorySpec, NamespaceSpec

_OF_ONE_RELEASE = ("values", "values_files", "release", "chart_version")


def check(top: InventorySpec, report: Report) -> None:
    for mistake in (*_of_top_level(top), *_of_layers(top, report), *_of_needs(top, report)):
        report.add(mistake)


def _of_top_level(top: InventorySpec) -> Iterator[Mistake]:
    if top.is_stack and top.chart:
        hint = "Move the chart under `releases`, with its release's name as the key."
        yield Mistake("`chart` and `releases` do not go together", hint, line=top.chart.line)
    if top.is_stack and not top.gives("name"):
        hint = "Add one. If releases exist already, use the name of the chart that they had."
        yield Mistake("an inventory with `releases` needs a `name`", hint, line=top.line)


def _of_layers(top: InventorySpec, report: Report) -> Iterator[Mistake]:
    misplaced = _OF_ONE_RELEASE if top.is_stack else ()
    for layer in every_layer(top):
        for key in layer.gives(*misplaced):
            cause = f"`{key}` belongs to one release of the stack"
            yield Mistake(cause, f"Write it as `releases.KEY.{key}`.", line=layer.line)
        for key, part in layer.releases.items() if isinstance(layer, PlaceLayer) else ():
            if key not in top.releases:
                yield from _unknown(key, top, report, part.line)
            elif isinstance(layer, NamespaceSpec) and top.releases[key].per == "cluster":
                cause = f"`{key}` is one release for the whole cluster, so no namespace can set it"
                yield Mistake(cause, "Move this to the cluster.", line=part.line)


def _of_needs(top: InventorySpec, report: Report) -> Iterator[Mistake]:
    for release in top.releases.values():
        for key in release.needs:
            if key not in top.releases:
                yield from _unknown(key, top, report, release.line)
    try:
        TopologicalSorter({key: each.needs for key, each in top.releases.items()}).prepare()
    except CycleError as error:
        cycle = error.args[1][::-1]
        cause = f"the releases need each other in a cycle: {' needs '.join(cycle)}"
        yield Mistake(cause, "Take one out of `needs`.", line=top.releases[cycle[0]].line)


def _unknown(key: str, top: InventorySpec, report: Report, line: int) -> Iterator[Mistake]:
    if key not in report.unread_keys:
        hint = suggest(key, top.releases, "Define it under `releases` at the top level.")
        yield Mistake(f"there is no release `{key}`", hint, line=line)
