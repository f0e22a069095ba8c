"""Writes the inventory that `init` drafts for a stack, which is a set of several releases."""

from collections import Counter, defaultdict
from collections.abc import Collection, Sequence

from fleetdeploy.masking import likely_secrets
from fleetdeploy.migrate import draft
from fleetdeploy.migrate.draft_values import Owed, layers, literal
from fleetdeploy.migrate.existing import Installation, Notes, StackRelease
from fleetdeploy.migrate.factoring import (
    SETTINGS,
    factor_layers,
    factor_sections,
    filled,
    with_namespace,
)
from fleetdeploy.migrate.stack_layout import Key, Place, Places, keys_of
from fleetdeploy.model.objects import Json

_ORDER = (
    *("chart", "chartVersion", "release", "per", "namespace", "selector", "needs", *SETTINGS),
    *("secrets", "valuesFiles", "values", "patches"),
)


def from_installations(
    given: draft.Given, found: dict[str, list[Installation]]
) -> list[StackRelease]:
    """Turn installed releases into a stack's releases, each with the source of its chart.

    If their charts differ, --chart names a folder of charts.
    """
    several = len({one.chart_name for own in found.values() for one in own}) > 1

    def chart(name: str) -> Json:
        if given.repo:
            return {"repo": literal(given.repo), "name": name if several else given.chart or name}
        if given.chart and not several:
            return {"name": literal(given.chart)}
        return {"name": literal(f"{(given.chart or draft.PLACEHOLDER_FOLDER).rstrip('/')}/{name}")}

    return [
        StackRelease(name, installation, chart(installation.chart_name))
        for name, own in found.items()
        for installation in own
    ]


def from_releases(
    given: draft.Given,
    releases: Sequence[StackRelease],
    notes: Notes,
    known_secrets: Collection[str] = (),
) -> tuple[str, list[Owed]]:
    """Return the text of a stack, and the secrets that the user must supply.

    All of `releases` have one driver. What cannot be written is added to the `notes`.
    """
    keys = keys_of(releases, notes)
    contexts = list(dict.fromkeys(release.context for release in releases))
    places = Places(keys, draft.cluster_names(contexts), notes)
    inline = [release.installation.values for release in releases]
    known = {*known_secrets, *likely_secrets.spotted(inline)}
    owed: list[Owed] = []
    defined: dict[str, Json] = {}
    differing: dict[Place, Json] = defaultdict(dict)
    for key in keys:
        found = [(release.name, release.installation) for release in key.releases]
        whole, more = layers(key.name, found, known, [secret.variable for secret in owed])
        owed += more
        top, own = _spread(key, whole)
        defined[key.name] = top | _placement(key, places)
        for place, layer in own.items():
            if layer:
                differing[place][key.name] = _finished(layer)

    general, specific = factor_sections(list(defined.values()), SETTINGS)
    driver = releases[0].installation.driver
    if driver != "secret":
        general["helm"] = {"driver": driver, **general.get("helm", {})}

    has_tenants = not all(key.per_cluster for key in keys)
    entries: dict[str, Json] = {}
    for place, labels in places.labels.items():
        entry = filled({"labels": labels, "releases": differing[place]})
        match place:
            case (context, namespace):
                listed = {"name": namespace, **entry} if entry else namespace
                entries[context]["namespaces"].append(listed)
            case (context,):
                entries[context] = {**entry, "namespaces": []} if has_tenants else entry
    document = {
        "name": _name(given, releases, notes),
        **general,
        "releases": dict(zip(defined, map(_finished, specific), strict=True)),
        "clusters": draft.clusters(given, {context: entries[context] for context in contexts}),
    }
    return draft.stack_text(document, notes.gaps, notes.remarks), owed


def _name(given: draft.Given, releases: Sequence[StackRelease], notes: Notes) -> str:
    name = draft.usual_inventory([release.installation for release in releases]) or given.name
    for release in releases:
        other = release.installation.inventory
        if other not in (None, name):
            notes.remark(release, f"it bears the name {other}, so the first run needs --adopt")
    return name


def _placement(key: Key, places: Places) -> Json:
    placement = {"per": "cluster", "namespace": min(key.namespaces)} if key.per_cluster else {}
    release = key.release if key.release != key.name else None
    rest = {"release": release, "selector": places.selector(key), "needs": key.needs}
    return placement | filled(rest)


def _spread(key: Key, whole: list[Json]) -> tuple[Json, dict[Place, Json]]:
    """Return a key's own layer, and what each cluster and namespace adds to it."""
    namespaces = [release.namespace for release in key.releases]
    values = with_namespace([layer.get("values", {}) for layer in whole], namespaces)
    usual, charts = _charts(key.releases)
    complete = []
    for layer, release, own, chart in zip(whole, key.releases, values, charts, strict=True):
        secrets = release.settings.get("secrets", {}) | layer.get("secrets", {})
        inputs = {"secrets": secrets, "valuesFiles": list(release.files), "values": own}
        name = {} if key.release else {"release": release.name}
        complete.append(filled(release.settings | chart | name | inputs))

    top, rests = factor_layers(complete)
    by_place = dict(zip(map(key.place_of, key.releases), rests, strict=True))
    by_cluster: dict[Place, list[Place]] = defaultdict(list)
    for place in by_place:
        by_cluster[place[:1]].append(place)
    for cluster, inside in by_cluster.items():
        if len(inside) > 1:
            by_place[cluster], rests = factor_layers([by_place[place] for place in inside])
            by_place |= dict(zip(inside, rests, strict=True))
    return {"chart": usual, **top}, by_place


def _charts(releases: Sequence[StackRelease]) -> tuple[str | Json, list[Json]]:
    """Return the most common chart, and for each release the keys that override it."""
    charts = [
        release.chart | filled({"version": release.installation.chart_version})
        for release in releases
    ]
    counts = Counter(map(repr, charts))
    usual = max(charts, key=lambda chart: counts[repr(chart)])

    def difference(chart: Json) -> Json:
        if chart == usual:
            return {}
        if "version" in chart and chart == usual | {"version": chart["version"]}:
            return {"chartVersion": chart["version"]}
        return {"chart": _short(chart)}

    return _short(usual), list(map(difference, charts))


def _short(chart: Json) -> str | Json:
    return chart if len(chart) > 1 else str(chart["name"])


def _finished(layer: Json) -> Json:
    """Return a layer as it is written: its keys in order, and its files by name."""
    files = filled({"valuesFiles": [file.entry for file in layer.get("valuesFiles", ())]})
    return {name: files.get(name, layer[name]) for name in _ORDER if name in layer}
