"""Describes which lists of a kind are merged item by item, and by which keys."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from fleetdeploy.model.objects import Json
from fleetdeploy.objects.conditions import section

_ANY_FIELD = "*"


@dataclass(frozen=True, slots=True)
class Shape:
    """What a merge has to know about one field, and about the fields below it."""

    fields: Mapping[str, "Shape"] = field(default_factory=dict)
    """For a list, these are the fields of its items."""
    keys: Mapping[str, object] | None = None
    """The fields that identify an item of a list, each with its default.

    It is empty for a set of plain values, and None for a list that is replaced whole.
    """
    is_choice: bool = False
    """Whether the fields below exclude each other, as the sources of a volume do."""

    def below(self, name: str) -> "Shape":
        """Return the shape of one of this field's own fields."""
        return self.fields.get(name) or self.fields.get(_ANY_FIELD) or PLAIN


PLAIN = Shape()


def from_openapi(document: Json) -> dict[tuple[str, str, str], Shape]:
    """Return the shape of each kind in an OpenAPI v3 document, by group, version and kind."""
    reader = _Reader(section(document, "components", "schemas"))
    return {
        (kind["group"], kind["version"], kind["kind"]): reader.named(name)
        for name, schema in reader.schemas.items()
        for kind in schema.get("x-kubernetes-group-version-kind", ())
    }


class _Reader:
    """Turns the schemas of one OpenAPI document into shapes."""

    def __init__(self, schemas: Json) -> None:
        self.schemas = schemas
        self._shapes: dict[str, Shape] = {}

    def named(self, name: str) -> Shape:
        """Return the shape of the schema with this name."""
        if name not in self._shapes:
            # A CRD's schema contains itself, and this ends the recursion.
            self._shapes[name] = PLAIN
            self._shapes[name] = self._shape(self.schemas.get(name, {}))
        return self._shapes[name]

    def _shape(self, schema: Json) -> Shape:
        content = schema.get("items", schema)
        if name := _reference(content):
            fields, content = self.named(name).fields, self.schemas.get(name, {})
        else:
            fields = self._fields(content)
        strategy = schema.get("x-kubernetes-patch-strategy", "")
        return Shape(fields, _keys(schema, content), is_choice="retainKeys" in strategy)

    def _fields(self, schema: Json) -> dict[str, Shape]:
        children = dict(section(schema, "properties"))
        if any_field := section(schema, "additionalProperties"):
            children[_ANY_FIELD] = any_field
        shapes = {name: self._shape(child) for name, child in children.items()}
        return {name: shape for name, shape in shapes.items() if shape != PLAIN}


def _reference(schema: Json) -> str:
    target = schema["allOf"][0] if schema.get("allOf") else schema
    return str(target.get("$ref", "")).rpartition("/")[2]


def _keys(schema: Json, item: Json) -> dict[str, object] | None:
    # Prefer the keys of server-side apply, as the older merge key confuses 443/UDP with 443/TCP.
    names = schema.get("x-kubernetes-list-map-keys")
    if not names and "merge" in schema.get("x-kubernetes-patch-strategy", ""):
        merge_key = schema.get("x-kubernetes-patch-merge-key")
        names = [merge_key] if merge_key else []
    if names is None:
        return None
    return {name: section(item, "properties", name).get("default") or None for name in names}


def _keyed_by(name: str) -> Shape:
    return Shape(keys={name: None})


_CONTAINERS = Shape(
    {
        "env": _keyed_by("name"),
        "ports": Shape(keys={"containerPort": None, "protocol": "TCP"}),
        "volumeMounts": _keyed_by("mountPath"),
        "volumeDevices": _keyed_by("devicePath"),
    },
    keys={"name": None},
)
_POD_SPEC = {
    "containers": _CONTAINERS,
    "initContainers": _CONTAINERS,
    "volumes": Shape(keys={"name": None}, is_choice=True),
    "imagePullSecrets": _keyed_by("name"),
    "hostAliases": _keyed_by("ip"),
    "topologySpreadConstraints": Shape(keys={"topologyKey": None, "whenUnsatisfiable": None}),
}
_TEMPLATE = {"template": Shape({"spec": Shape(_POD_SPEC)})}

USUAL = Shape(
    {
        "metadata": Shape({"finalizers": Shape(keys={}), "ownerReferences": _keyed_by("uid")}),
        "secrets": _keyed_by("name"),
        "webhooks": _keyed_by("name"),
        "spec": Shape(
            {
                **_POD_SPEC,
                **_TEMPLATE,
                "jobTemplate": Shape({"spec": Shape(_TEMPLATE)}),
                "ports": Shape(keys={"port": None, "protocol": "TCP"}),
                "strategy": Shape(is_choice=True),
            }
        ),
    }
)
"""The shape of the common built-in kinds, for when there is no cluster to ask."""
