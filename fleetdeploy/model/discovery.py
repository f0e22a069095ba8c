"""What one API server serves."""

from collections.abc import Iterable, Iterator

from fleetdeploy.model.objects import Json, Manifest, Resource


class Discovery:
    """The kinds that a server serves. Within a group, the preferred version must come first."""

    def __init__(self, resources: Iterable[Resource], others: Iterable[Resource] = ()) -> None:
        self.resources = tuple(resources)
        self.others = tuple(others)
        """What only a chart's `.Capabilities` can see: subresources, and versions with no kind."""
        self._exact = {(r.api_version, r.kind): r for r in reversed(self.resources)}
        self._preferred = {r.group_kind: r for r in reversed(self.resources)}

    def exact(self, api_version: str, kind: str) -> Resource | None:
        """Return the resource of a kind in this API version, if that is served."""
        return self._exact.get((api_version, kind))

    def preferred(self, group: str, kind: str) -> Resource | None:
        """Return the resource of a kind in its preferred version, if it is served."""
        return self._preferred.get((group, kind))

    def resource_of(self, manifest: Manifest) -> Resource | None:
        """Return a manifest's resource, in the manifest's API version or else the preferred one.

        A live object that is read in the manifest's version can be compared field by field.
        """
        exact = self.exact(manifest.api_version, manifest.ref.kind)
        return exact or self.preferred(*manifest.ref.group_kind)

    def with_crds(self, crds: Iterable[Json]) -> "Discovery":
        """Return what the server will serve once these CRDs are installed."""
        added = list(defined_by(crds))
        return Discovery([*self.resources, *added], self.others) if added else self

    def lacks(self, crds: Iterable[Json]) -> bool:
        """Tell whether any kind that these CRDs define is not served yet."""
        return any(self.preferred(*resource.group_kind) is None for resource in defined_by(crds))


def kinds_in(crds: Iterable[Json]) -> set[tuple[str, str]]:
    """Return the API versions and kinds that these CRDs serve."""
    return {(resource.api_version, resource.kind) for resource in defined_by(crds)}


def defined_by(crds: Iterable[Json]) -> Iterator[Resource]:
    """Yield a resource for each version that these CRDs serve."""
    for crd in crds:
        spec = crd.get("spec") or {}
        if not spec.get("names"):
            continue
        for version in spec.get("versions") or ():
            if version.get("served"):
                yield Resource(
                    group=spec.get("group", ""),
                    version=version.get("name", ""),
                    kind=spec["names"].get("kind", ""),
                    plural=spec["names"].get("plural", ""),
                    namespaced=spec.get("scope") != "Cluster",
                )
