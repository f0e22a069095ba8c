"""The Secrets and ConfigMaps that a pod cannot start without, in the kubelet's words."""

from fleetdeploy.lab.node.api import Api, Object

# Admission gives every pod this volume. Its ConfigMap always comes, so it is not worth a request.
_TOKEN_VOLUME = "kube-api-access-"


async def missing_for_volumes(api: Api, pod: Object) -> str | None:
    for volume in pod["spec"].get("volumes", []):
        if volume["name"].startswith(_TOKEN_VOLUME):
            continue
        for source in [volume, *(volume.get("projected", {}).get("sources") or [])]:
            if cause := await _missing_source(api, pod, source):
                return f'MountVolume.SetUp failed for volume "{volume["name"]}" : {cause}'
    return None


async def missing_for_environment(api: Api, pod: Object, container: Object) -> str | None:
    sources = [
        *container.get("envFrom", []),
        *(variable.get("valueFrom", {}) for variable in container.get("env", [])),
    ]
    for source in sources:
        for kind, field in (("Secret", "secret"), ("ConfigMap", "configMap")):
            reference = source.get(f"{field}Ref") or source.get(f"{field}KeyRef")
            if not reference or reference.get("optional"):
                continue
            name, key = reference.get("name"), reference.get("key")
            keys = await _keys(api, pod, kind, name)
            if keys is None:
                return f'{kind.lower()} "{name}" not found'
            if key and key not in keys:
                return f"couldn't find key {key} in {kind} {pod['metadata']['namespace']}/{name}"
    return None


async def _missing_source(api: Api, pod: Object, source: Object) -> str | None:
    for kind, field, noun in (("Secret", "secret", "secret"), ("ConfigMap", "configMap", "config")):
        reference = source.get(field)
        if not reference or reference.get("optional"):
            continue
        name = reference.get("secretName") or reference.get("name")
        keys = await _keys(api, pod, kind, name)
        if keys is None:
            return f'{kind.lower()} "{name}" not found'
        for item in reference.get("items", []):
            if item["key"] not in keys:
                subject = "" if kind == "Secret" else "configmap "
                return f"{subject}references non-existent {noun} key: {item['key']}"
    return None


async def _keys(api: Api, pod: Object, kind: str, name: str) -> set[str] | None:
    namespace = pod["metadata"]["namespace"]
    found = await api.get(f"/api/v1/namespaces/{namespace}/{kind.lower()}s/{name}")
    return None if found is None else {*found.get("data", {}), *found.get("binaryData", {})}
