"""Decides whether a CRD in a chart's `crds/` may replace the live one."""

from collections.abc import Iterable, Iterator
from copy import deepcopy
from dataclasses import replace
from typing import Any

from fleetdeploy.helm.versions import is_newer, newest_first
from fleetdeploy.model.errors import Failure
from fleetdeploy.model.fleet import Chart
from fleetdeploy.model.objects import Json, Manifest
from fleetdeploy.model.reasons import Reason
from fleetdeploy.model.text import listed
from fleetdeploy.objects.conditions import mappings, section
from fleetdeploy.objects.fields import Path, dotted, unmet
from fleetdeploy.objects.manifests import metadata
from fleetdeploy.release import labels
from fleetdeploy.release.drift import changed, is_placeholder

CHART = "fleetdeploy.io/chart"
VERSION = "fleetdeploy.io/chart-version"


def marks(chart: Chart) -> dict[str, str]:
    """Return the annotations that say where an applied CRD came from."""
    return {CHART: chart.name, VERSION: chart.version}


def to_apply(crd: Manifest, chart: Chart, live: Json | None) -> Json:
    """Return the body to send for a CRD, marked with its chart.

    The write is conditional, so it fails if the CRD is no longer the one that was judged.
    """
    meta = {
        "name": crd.ref.name,
        "labels": metadata(crd.body, "labels"),
        "annotations": {**metadata(crd.body, "annotations"), **marks(chart)},
    }
    spec = deepcopy(section(crd.body, "spec"))
    if live:
        meta["resourceVersion"] = live["metadata"]["resourceVersion"]
        # A chart's placeholder must not replace the certificate that was injected.
        client = section(spec, "conversion", "webhook", "clientConfig")
        injected = section(live, "spec", "conversion", "webhook", "clientConfig").get("caBundle")
        if injected and "caBundle" in client and is_placeholder(client["caBundle"]):
            client["caBundle"] = injected
    return {"apiVersion": crd.api_version, "kind": crd.ref.kind, "metadata": meta, "spec": spec}


def differences(crd: Manifest, live: Json) -> list[str]:
    """Name the fields in which the live CRD differs from the chart's.

    A field that only the live one has counts within `versions`, where there are no defaults.
    """
    wanted = replace(crd, body={"spec": crd.body.get("spec")})
    in_chart, in_cluster = ({"spec": {"versions": versions_of(body)}} for body in (crd.body, live))
    paths = [path for path, _, _ in (*changed(wanted, live), *unmet(in_cluster, in_chart))]
    # An empty mapping, such as `subresources.status`, shows only in the outline.
    paths = paths or sorted(_outline(crd.body) ^ _outline(live))
    return list(dict.fromkeys(map(dotted, paths)))


def is_ahead(live: Json, chart: Chart) -> bool:
    """Tell whether the live CRD was applied from a later version of this chart."""
    annotations = metadata(live, "annotations")
    is_same_chart = annotations.get(CHART) == chart.name
    return is_same_chart and is_newer(annotations.get(VERSION, ""), chart.version)


def reason_to_keep(
    crd: Manifest, live: Json, chart: Chart, installed: Iterable[str] = ()
) -> str | None:
    """Say why the chart's CRD must not replace the live one, or return None if it may.

    `installed` has the versions of this chart that are known to run on the cluster.
    """
    annotations = metadata(live, "annotations")
    if owner := labels.owner(live):
        return f"the release {owner} owns it"
    if CHART in annotations and annotations[CHART] != chart.name:
        return f"it comes from the chart {annotations[CHART]}, by its annotation {CHART}"
    if is_ahead(live, chart):
        return f"it comes from the later chart {annotations[VERSION]}"
    if CHART in annotations:
        return None
    # Nothing says where it came from.
    if later := [version for version in installed if is_newer(version, chart.version)]:
        return f"it may come from the later chart {newest_first(later)[0]}, which is installed"
    if _outline(crd.body) < _outline(live):
        return "it has all of this chart's fields and more, so it may come from a later one"
    return None


def lost_versions(crd: Manifest, live: Json) -> Failure | None:
    """Return a failure if the chart drops a version in which objects may still be stored."""
    kept = {version.get("name") for version in versions_of(crd.body)}
    lost = [
        name for name in section(live, "status").get("storedVersions") or () if name not in kept
    ]
    if not lost:
        return None
    message = f"{crd.ref}: the chart drops {listed(lost)}, in which objects may still be stored"
    hint = (
        "Migrate them with a chart that has both versions, then take the old one out of the CRD's "
        "`status.storedVersions`."
    )
    return Failure(Reason.REJECTED, message, hint, crd.ref)


def versions_of(crd: Json) -> list[Json]:
    """Return the entries of a CRD's `spec.versions`."""
    return mappings(section(crd, "spec").get("versions"))


def schema_of(version: Json) -> Json:
    """Return the schema of one of a CRD's versions."""
    return section(version, "schema", "openAPIV3Schema")


def _outline(crd: Json) -> set[Path]:
    """Return the paths of a CRD's versions, and of their fields and subresources."""

    def paths_in(data: Any, path: Path) -> Iterator[Path]:
        # The server drops an empty `properties`.
        if isinstance(data, dict) and (data or path[-1] != "properties"):
            yield path
            for key, value in data.items():
                yield from paths_in(value, (*path, str(key)))

    paths: set[Path] = set()
    for version in versions_of(crd):
        paths.update(paths_in(version, ("spec", "versions", f"[{version.get('name')}]")))
    return paths
