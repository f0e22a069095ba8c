"""A local copy of one object, or of a selection in one namespace, that never goes back in time."""

from collections.abc import Callable

from fleetdeploy.kube.client import Kube
from fleetdeploy.kube.errors import ApiError
from fleetdeploy.model.objects import Json, Resource


class View:
    """A watch feeds it, but only its owner reads from the server, and so meets the errors."""

    def __init__(
        self,
        resource: Resource,
        namespace: str | None,
        changed: Callable[[], None],
        *,
        name: str | None = None,
        labels: str = "",
        fields: str = "",
    ) -> None:
        self.resource = resource
        self.namespace = namespace if resource.namespaced else None
        self.name = name
        self.labels = labels
        self.fields = f"metadata.name={name}" if name else fields
        self.objects: dict[str, Json] = {}
        self.departed: Json | None = None
        """For a view of one object: its last state before it was deleted."""
        self.forbidden = False
        self.in_contact = True
        self.stale = True
        """The copy is not to be trusted until `refresh` has run."""
        self._changed = changed
        self._version: int | None = None
        self._buffered: list[tuple[str, Json]] | None = None

    def doubt(self) -> None:
        self.stale = True
        self._changed()

    async def refresh(self, kube: Kube) -> None:
        self.stale = False
        buffered: list[tuple[str, Json]] = []
        self._buffered = buffered
        try:
            items, version = await self._read(kube)
        except BaseException:
            self.stale = True
            raise
        finally:
            self._buffered = None
        if self.name in self.objects and not items:
            self.departed = self.objects[self.name]
        self.objects = {item["metadata"]["name"]: _slim(item) for item in items}
        self._version = _number(version)
        self.in_contact = True
        for type_, obj in buffered:
            self.receive(type_, obj)

    def receive(self, type_: str, obj: Json) -> None:
        name = obj["metadata"]["name"]
        if self.name not in (None, name):
            return
        if self._buffered is not None:
            self._buffered.append((type_, obj))
            return
        if self.name and type_ == "DELETED":
            self.departed = _slim(obj)
        version = _number(obj["metadata"].get("resourceVersion"))
        if version is None or self._version is None:
            # There is no telling which is newer.
            self.stale = True
        elif version > self._version:
            self._version = version
            if type_ == "DELETED":
                self.objects.pop(name, None)
            else:
                self.objects[name] = _slim(obj)
        self._changed()

    async def _read(self, kube: Kube) -> tuple[list[Json], str | None]:
        self.forbidden = False
        absent = False
        try:
            if self.name is None:
                return await self._list(kube)
            if obj := await kube.get(self.resource, self.name, self.namespace):
                return [obj], obj["metadata"].get("resourceVersion")
            absent = True
            # Only a list says as of which version the object is absent.
            return await self._list(kube)
        except ApiError as error:
            if error.status not in (403, 404, 405):
                raise
            self.forbidden = error.status == 403 and not absent
            return [], None

    async def _list(self, kube: Kube) -> tuple[list[Json], str | None]:
        items, version = [], None
        async for page in kube.pages(
            self.resource, self.namespace, labels=self.labels, fields=self.fields
        ):
            items += page.items
            version = page.resource_version
        return items, version


def _number(version: str | None) -> int | None:
    return int(version) if version and version.isdecimal() else None


def _slim(obj: Json) -> Json:
    obj["metadata"].pop("managedFields", None)
    return obj
