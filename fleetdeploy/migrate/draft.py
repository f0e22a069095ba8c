"""Writes the text of a first inventory."""

import os
import re
import textwrap
from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from fleetdeploy.inventory.parse import names
from fleetdeploy.migrate.draft_values import Owed, layers, literal, unused
from fleetdeploy.migrate.existing import Notes, Place, Release
from fleetdeploy.migrate.factoring import SETTINGS, spread
from fleetdeploy.model.fleet import DEFAULT_DRIVER
from fleetdeploy.model.objects import Json
from fleetdeploy.model.text import printable
from fleetdeploy.objects import helm_yaml

PLACEHOLDER = "./chart"
PLACEHOLDER_FOLDER = "./charts"

_ORDER = (
    *("chart", "chartVersion", "release", "per", "namespace", "selector", "needs", *SETTINGS),
    *("secrets", "valuesFiles", "values", "patches"),
)
_NOTE = textwrap.TextWrapper(100, "# - ", "#   ", break_long_words=False, break_on_hyphens=False)
_HEAD = """\
# A fleetdeploy inventory: what to install, and the namespaces that get it.
# `fleetdeploy validate FILE` checks it, and `fleetdeploy plan FILE` shows what a run would do.
"""
_CHART = """\
# A folder or a .tgz relative to this file, a URL, oci://registry/path/name, alias/name, or
# {repo: https://example.org/charts, name: web}.
"""
_OPTIONAL = """\
# rollout:
#   parallel: 16          # targets in flight
#   timeout: 5m           # for one target, until it is healthy
#   onFailure: rollback   # or keep
#   waves:
#     - {name: canary, size: 1, soak: 10m}
"""
_EXAMPLE_VALUES = """\
# release: web            # the default is the chart's name
# valuesFiles: [values.yaml]
# secrets:
#   apiKey: {env: API_KEY}
# values:
#   host: ${{ namespace }}.example.org
#   apiKey: ${{ secrets.apiKey }}
"""
_COMMENTS = {
    "name": "# It marks the releases as this inventory's. Another name needs `run --adopt`.\n",
    "chartVersion": "# The installed version. Raise it here, as it wins over `chart.version`.\n",
    "secrets": """\
# Values that looked like secrets, as `helm get values` shows them. Set these variables, or change
# each source to {file: PATH} or {command: [...]}. Look for missed ones before you commit this.
""",
    "values": "# What the releases have in common. A cluster, then a namespace, can add to it.\n",
    "releases": """\
# Each goes to every namespace below, or once to every cluster, unless it has a `selector`.
# A cluster or a namespace can add to one under its own `releases`. Look for secrets that were
# missed before you commit this.
""",
    "clusters": """\
# `name` is also the kubeconfig context, unless `context` is given. Remove those you do not want.
# A cluster or a namespace ({name: blue, values: {...}}) can have its own labels and values.
""",
}


@dataclass(frozen=True, slots=True)
class Given:
    """What the user told `init`. Paths are relative to the inventory."""

    chart: str | None = None
    repo: str | None = None
    kubeconfig: str | None = None
    name: str = "fleet"
    """The inventory's name, unless the installed releases suggest another."""

    @property
    def has_chart(self) -> bool:
        """Whether the user has said where charts come from, so that no placeholder is needed."""
        return bool(self.chart or self.repo)


def from_contexts(given: Given, namespaces: Mapping[str, Sequence[str]]) -> str:
    """Return an inventory that lists these namespaces, by context."""
    places: dict[Place, Json] = {
        (context, namespace): {} for context in namespaces for namespace in namespaces[context]
    }
    document = {"name": given.name, "chart": _chart(given, ""), "clusters": clusters(given, places)}
    return _text(document, "the chart to install", [_EXAMPLE_VALUES, _OPTIONAL])


def from_release(
    given: Given, found: Sequence[Release], remarks: Sequence[str] = ()
) -> tuple[str, list[Owed]]:
    """Return an inventory for one release name, and the secrets that the user must supply.

    All of `found` have one name, one chart and one driver.
    """
    first = found[0]
    complete, owed = layers(first.name, found)
    places = [release.place for release in found]
    top, own = spread(dict(zip(places, complete, strict=True)), lift_single_namespace=True)

    # An inventory without a `name` uses its chart's name, so that is the best fallback.
    name = usual_inventory(found) or as_name(first.chart_name) or given.name
    chart = _chart(given, first.chart_name)
    document: Json = {"name": name, "chart": chart, "release": first.name}
    if first.driver != DEFAULT_DRIVER:
        document["helm"] = {"driver": first.driver}
    entries = {place: written(layer) for place, layer in own.items()}
    document |= {**written(top), "clusters": clusters(given, entries)}
    notes = "".join(f"# {line}\n" for remark in remarks for line in printable(remark).splitlines())
    wanted = f"the source of the chart {first.chart_name!a}, which Helm does not record"
    return _text(document, wanted, [notes, _OPTIONAL]), owed


def stack_text(document: Json, notes: Notes) -> str:
    """Return the text of a stack, with its notes as comments."""

    def block(title: str, texts: Sequence[str]) -> str:
        lines = [line for text in texts for line in _NOTE.wrap(printable(text))]
        return "\n".join([f"# {title}", *lines, ""]) if lines else ""

    gaps = block("NOT CARRIED OVER. Settle these before a run:", notes.gaps)
    return _text(document, "", [gaps, block("Notes:", notes.remarks)])


def written(layer: Json) -> Json:
    """Return a layer as it is written: its keys in order, and its files by name."""
    ordered = {name: layer[name] for name in _ORDER if name in layer}
    if "valuesFiles" in ordered:
        ordered["valuesFiles"] = [file.entry for file in ordered["valuesFiles"]]
    return ordered


def usual_inventory(found: Sequence[Release]) -> str | None:
    """Return the name of the inventory that most of the releases already belong to.

    The draft keeps that name, because `plan` blocks releases that belong to another inventory.
    """
    counts = Counter(release.inventory for release in found if release.inventory)
    return counts.most_common(1)[0][0] if counts else None


def as_name(text: str) -> str:
    """Turn a text into an inventory's name, which is empty if nothing of it is allowed."""
    return re.sub(r"[^A-Za-z0-9_.]+", "-", text)[: names.IDENTIFIER.longest].strip("-_.")


def relative(path: Path, inventory: Path) -> str:
    """Return a path relative to the inventory's folder."""
    text = os.path.relpath(path, inventory.absolute().parent.resolve())
    # Without the dot, `charts/web` could be taken for a repository's alias.
    return text if text.startswith(".") else f"./{text}"


def _chart(given: Given, recorded_name: str) -> str | Json:
    if given.repo:
        return {"repo": literal(given.repo), "name": literal(given.chart or recorded_name)}
    return literal(given.chart or PLACEHOLDER)


def cluster_names(contexts: Collection[str]) -> dict[str, str]:
    """Give each context a valid cluster name, which is its own name where possible."""
    found = {context: context for context in contexts}
    for context in contexts:
        if not names.CLUSTER.allows(context):
            plain = "-".join(re.findall("[A-Za-z0-9]+", context))[:200] or "cluster"
            found[context] = unused(plain, found.values())
    return found


def clusters(given: Given, entries: Mapping[Place, Json]) -> list[Json]:
    """Return an inventory's `clusters`, from what each cluster's and namespace's entry holds."""
    found: dict[str, Json] = {}
    for context, name in cluster_names(dict.fromkeys(place[0] for place in entries)).items():
        access = {"name": name} if name == context else {"name": name, "context": literal(context)}
        if given.kubeconfig:
            access["kubeconfig"] = literal(given.kubeconfig)
        found[context] = access | entries.get((context,), {})
    for place, entry in entries.items():
        if len(place) == 2:
            context, namespace = place
            listed = {"name": namespace, **entry} if entry else namespace
            found[context].setdefault("namespaces", []).append(listed)
    return list(found.values())


def _text(document: Json, chart_wanted: str, notes: Sequence[str]) -> str:
    """Write the document as YAML, with a comment above each top-level key that has one."""
    todo = f"# CHANGE THIS placeholder to {chart_wanted}.\n"
    comments = {
        **_COMMENTS,
        "chart": (todo if document.get("chart") == PLACEHOLDER else "") + _CHART,
    }
    dumped = helm_yaml.dump(document)
    # An empty line after text in `|+` style would become part of that text.
    gap = "#\n" if re.search(r"\|\d?\+\d?$", dumped, re.M) else "\n"
    after_notes = ("secrets", "values", "releases", "clusters")
    first_layer_key = next(key for key in document if key in after_notes)

    def with_comments(key: re.Match[str]) -> str:
        blocks = [*(notes if key[1] == first_layer_key else ()), comments.get(key[1], "")]
        return "".join(gap + block for block in blocks if block) + key[0]

    return _HEAD + re.sub(r"^(\w+):", with_comments, dumped, flags=re.M)
