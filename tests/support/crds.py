"""A CRD with a strict schema."""

from tests.support.workloads import thing


def crd(group, *fields, kind="Widget", scope="Namespaced", versions=("v1",)):
    """The fields are integers under `spec`. The last version is the stored one."""
    spec = {"type": "object", "properties": {field: {"type": "integer"} for field in fields}}
    schema = {"openAPIV3Schema": {"type": "object", "properties": {"spec": spec}}}
    plural = f"{kind.lower()}s"
    definition = {
        "group": group,
        "scope": scope,
        "names": {"kind": kind, "plural": plural},
        "versions": [
            {"name": name, "served": True, "storage": name == versions[-1], "schema": schema}
            for name in versions
        ],
    }
    api = "apiextensions.k8s.io/v1"
    return thing(api, "CustomResourceDefinition", f"{plural}.{group}", spec=definition)


def fields_of(definition):
    schema = definition["spec"]["versions"][0]["schema"]["openAPIV3Schema"]
    return sorted(schema["properties"]["spec"]["properties"])
