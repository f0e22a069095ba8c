"""Reads from a cluster's OpenAPI documents how the lists of each kind are merged."""

import structlog

from fleetdeploy.kube.client import Kube
from fleetdeploy.kube.errors import ApiError
from fleetdeploy.kube.http import paths
from fleetdeploy.model.objects import Resource
from fleetdeploy.objects import shapes
from fleetdeploy.objects.built_in import is_built_in
from fleetdeploy.objects.shapes import Shape
from fleetdeploy.system.tasks import Once

log = structlog.get_logger()

_Shapes = dict[tuple[str, str, str], Shape]


class OpenApi:
    """Provides the `Shape` of each kind on a cluster, reading each OpenAPI document once."""

    def __init__(self, kube: Kube) -> None:
        self._kube = kube
        self._documents = Once[_Shapes]()

    async def shape(self, resource: Resource) -> Shape:
        """Return how a kind's lists are merged, or a default if OpenAPI does not describe it."""
        path = "/openapi/v3" + paths.group_version(resource.group, resource.version)
        found = await self._documents.get(path, lambda: self._read(path))
        usual = shapes.USUAL if is_built_in(resource.group) else shapes.PLAIN
        return found.get((resource.group, resource.version, resource.kind), usual)

    async def _read(self, path: str) -> _Shapes:
        try:
            return shapes.from_openapi(await self._kube.document(path))
        except ApiError as error:
            log.debug("no OpenAPI document", path=path, cause=str(error))
            return {}
