"""The format of Helm's release records."""

import base64
import gzip
import json
from datetime import datetime

from fleetdeploy.model.fleet import HelmOptions
from fleetdeploy.model.objects import CONFIG_MAPS, SECRETS, Json, Resource
from fleetdeploy.model.release import ReleaseId, Revision


def kept_in(options: HelmOptions) -> Resource:
    return CONFIG_MAPS if options.driver == "configmap" else SECRETS


def driver_warning(options: HelmOptions, variable: str) -> str | None:
    """`variable` is HELM_DRIVER, which plain Helm follows and we do not."""
    driver = variable.removesuffix("s")
    if driver in ("", options.driver):
        return None
    said = (
        f"HELM_DRIVER is {variable}, but `helm.driver` is {options.driver}, "
        "so releases that your Helm has made may not be seen"
    )
    if driver not in ("secret", "configmap"):
        return f"{said}. Only the drivers secret and configmap are supported"
    return f"{said}. To use its records, add `helm: {{driver: {driver}}}` to the inventory"


def name_of(release: ReleaseId, number: int) -> str:
    return f"sh.helm.release.v1.{release.name}.v{number}"


def revision_of(holder: Json) -> tuple[ReleaseId, Revision]:
    meta = holder["metadata"]
    found = meta["labels"]
    created = datetime.fromisoformat(meta["creationTimestamp"])
    revision = Revision(int(found["version"]), found["status"], meta["uid"], created, found)
    return ReleaseId(meta["namespace"], found["name"]), revision


def decode(holder: Json) -> Json:
    """`holder` is the Secret or the ConfigMap."""
    data = base64.b64decode(holder["data"]["release"])
    if holder["kind"] == "Secret":
        data = base64.b64decode(data)
    record: Json = json.loads(gzip.decompress(data) if data[:2] == b"\x1f\x8b" else data)
    return record


def with_record(holder: Json, record: Json) -> Json:
    data = base64.b64encode(gzip.compress(json.dumps(record, separators=(",", ":")).encode()))
    if holder["kind"] == "Secret":
        data = base64.b64encode(data)
    relabelled = {**holder["metadata"]["labels"], "status": record["info"]["status"]}
    meta = {**holder["metadata"], "labels": relabelled}
    return {**holder, "metadata": meta, "data": {"release": data.decode()}}
