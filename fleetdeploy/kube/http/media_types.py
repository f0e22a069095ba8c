"""The forms in which objects are asked for, and patches are sent."""

import json
import re

from fleetdeploy.kube.http.messages import JSON
from fleetdeploy.model.objects import Json

_METADATA = f"{JSON};as=PartialObjectMetadata;g=meta.k8s.io;v=v1,{JSON}"
METADATA_LIST = f"{JSON};as=PartialObjectMetadataList;g=meta.k8s.io;v=v1,{JSON}"
MERGE_PATCH = "application/merge-patch+json"
STRATEGIC_PATCH = "application/strategic-merge-patch+json"

# With a parameter, the library sends our bytes as they are. Its own JSON would spell an emoji
# as two surrogates, which the server's YAML parser refuses; that parser wants these escaped.
APPLY_PATCH = "application/apply-patch+yaml; charset=utf-8"
_NOT_YAML = re.compile("[\x7f-\x9f\u2028\u2029\ud800-\udfff\ufeff\ufffe\uffff]")


def accept(metadata_only: bool) -> str:
    return _METADATA if metadata_only else JSON


def as_apply_patch(body: Json) -> bytes:
    text = json.dumps(body, ensure_ascii=False)
    text = _NOT_YAML.sub(lambda found: f"\\u{ord(found[0]):04x}", text)
    return text.encode()
