"""Writes the inventory that `init` drafts for a stack, which is a set of several releases."""

from collections import Counter, defaultdict
from collections.abc import Collection, Sequence
from dataclasses import replace

from fleetdeploy.masking import likely_secrets
from fleetdeploy.migrate import draft
from fleetdeploy.migrate.draft_values import Owed, filled, layers, literal
from fleetdeploy.migrate.existing import Notes, Place, Release
from fleetdeploy.migrate.factoring import SETTINGS, factor_sections, spread, with_namespace
from fleetdeploy.migrate.stack_layout import Key, Places, keys_of
from fleetdeploy.model.fleet import DEFAULT_DRIVER
from fleetdeploy.model.objects import Json


def with_charts(given: draft.Given, found: Sequence[Release]) -> list[Release]:
    """Give each installed release the source of its chart, as the user has named it.

    If their charts differ, --chart names a folder of charts.
    """
    several = len({release.chart_name for release in found}) > 1

    def chart(name: str) -> Json:
        if given.repo:
            return {"repo": literal(given.repo), "name": name if several else given.chart or name}
        if given.chart and not several:
            return {"name": literal(given.chart)}
        return {"name": literal(f"{(given.chart or draft.PLACEHOLDER_FOLDER).rstrip('/')}/{name}")}

    return [replace(release, chart=chart(release.chart_name)) for release in found]


def from_releases(
    given: draft.Given,
    releases: Sequence[Release],
    notes: Notes,
    known_secrets: Collection[str] = (),
) -> tuple[str, list[Owed]]:
    """Return the text of a stack, and the secrets that the user must supply.

    All of `releases` have one driver. What cannot be written is added to the `notes`.
    """
    keys = keys_of(releases, notes)
    contexts = list(dict.fromkeys(release.context for release in releases))
    places = Places(keys, draft.cluster_names(contexts), notes)
    known = {*known_secrets, *likely_secrets.spotted([release.values for release in releases])}
    # A repository's login is read from variables that are named like its secrets.
    logins = {name for release in releases for name in release.settings.get("secrets", ())}
    owed: list[Owed] = []
    defined: dict[str, Json] = {}
    differing: dict[Place, Json] = defaultdict(dict)
    for key in keys:
        taken = [*logins, *(secret.variable for secret in owed)]
        whole, more = layers(key.name, key.releases, known, taken)
        owed += more
        top, own = _spread(key, whole)
        defined[key.name] = top | _placement(key, places)
        for place, layer in own.items():
            if layer:
                differing[place][key.name] = draft.written(layer)

    general, specific = factor_sections(list(defined.values()), SETTINGS)
    driver = releases[0].driver
    if driver != DEFAULT_DRIVER:
        general["helm"] = {"driver": driver, **general.get("helm", {})}

    entries: dict[Place, Json] = {(context,): {} for context in contexts}
    for place, labels in places.labels.items():
        entries[place] = filled({"labels": labels, "releases": differing[place]})
    # A cluster that has only per-cluster releases must still list its namespaces, as empty.
    if not all(key.per_cluster for key in keys):
        for context in contexts:
            entries[(context,)]["namespaces"] = []
    document = {
        "name": _name(given, releases, notes),
        **general,
        "releases": dict(zip(defined, map(draft.written, specific), strict=True)),
        "clusters": draft.clusters(given, entries),
    }
    return draft.stack_text(document, notes), owed


def _name(given: draft.Given, releases: Sequence[Release], notes: Notes) -> str:
    name = draft.usual_inventory(releases) or given.name
    for release in releases:
        if release.inventory not in (None, name):
            remark = f"it bears the name {release.inventory}, so the first run needs --adopt"
            notes.remark(release, remark)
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
    complete = {}
    for layer, release, own, chart in zip(whole, key.releases, values, charts, strict=True):
        secrets = release.settings.get("secrets", {}) | layer.get("secrets", {})
        inputs = {"secrets": secrets, "valuesFiles": list(release.files), "values": own}
        name = {} if key.release else {"release": release.name}
        complete[key.place_of(release)] = filled(release.settings | chart | name | inputs)
    top, by_place = spread(complete, lift_single_namespace=False)
    return {"chart": usual, **top}, by_place


def _charts(releases: Sequence[Release]) -> tuple[str | Json, list[Json]]:
    """Return the most common chart, and for each release the keys that override it."""
    charts = [release.chart | filled({"version": release.chart_version}) for release in releases]
    counts = Counter(map(repr, charts))
    usual = max(charts, key=lambda chart: counts[repr(chart)])

    def difference(chart: Json) -> Json:
        if chart == usual:
            return {}
        if "version" in chart and chart == usual | {"version": chart["version"]}:
            return {"chartVersion": chart["version"]}
        return {"chart": _chart_as_written(chart)}

    return _chart_as_written(usual), list(map(difference, charts))


def _chart_as_written(chart: Json) -> str | Json:
    return chart if len(chart) > 1 else str(chart["name"])
