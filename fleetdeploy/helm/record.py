"""The record that Helm keeps of each revision, and its form in a Secret or a ConfigMap."""

import base64
import gzip
import json
import re
import zlib
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property, lru_cache
from typing import Any, Self

from fleetdeploy.model import digests
from fleetdeploy.model.objects import SECRETS, Json, Resource
from fleetdeploy.model.release import HELM_RECORD_PREFIX, FileDigests, ReleaseId

MOST_BYTES = 1024 * 1024
"""The most data that a Secret or a ConfigMap can hold."""

OWN_LABELS = ("name", "owner", "status", "version", "createdAt", "modifiedAt")
"""The labels that Helm sets on each record. It copies all others to the next revision."""

_ROLLBACK_TO = "Rollback to "
_GZIP = 16 + zlib.MAX_WBITS


class StoredChart:
    """The chart in a record. All records of one chart share this, and it is compressed once."""

    def __init__(self, text: bytes) -> None:
        self._text = text
        chart = json.loads(text)
        self.name: str = chart["metadata"]["name"]
        self.version: str = chart["metadata"]["version"]
        self.file_digests = file_digests(chart)

    def files(self) -> dict[str, bytes]:
        """Return the files other than templates. Helm does not store those of subcharts."""
        listed = json.loads(self._text).get("files") or ()
        return {file["name"]: base64.b64decode(file["data"] or "") for file in listed}

    def compressed_with(self, fields: Json) -> bytes:
        """Return a gzipped JSON object that has this chart, and these fields after it."""
        start, compressor = self._compressed_start
        rest = compressor.copy()
        # Leave out the opening brace of `fields`, as `start` has opened the object.
        return b"".join((start, rest.compress(_compact(fields)[1:]), rest.flush()))

    @cached_property
    def _compressed_start(self) -> tuple[bytes, Any]:
        """The compressed start of a record, and the compressor that can continue it."""
        compressor = zlib.compressobj(zlib.Z_BEST_COMPRESSION, wbits=_GZIP)
        return compressor.compress(b'{"chart":' + self._text + b","), compressor


@dataclass(frozen=True, slots=True)
class HelmRecord:
    """One revision as Helm stores it."""

    chart: StoredChart
    fields: Json = field(repr=False)
    """The record's other fields, by Helm's names: `info`, `config`, `manifest` and so on."""

    @classmethod
    def parse(cls, text: bytes) -> Self:
        """Read a record's JSON, as `helm --output=json` prints it."""
        fields = json.loads(text)
        return cls(_shared_chart(_compact(fields.pop("chart"))), fields)

    @classmethod
    def held_in(cls, holder: Json) -> Self:
        """Read the record in a Secret or a ConfigMap."""
        data = base64.b64decode(holder["data"]["release"])
        if holder["kind"] == SECRETS.kind:
            data = base64.b64decode(data)
        return cls.parse(gzip.decompress(data) if data.startswith(b"\x1f\x8b") else data)

    @property
    def release(self) -> ReleaseId:
        """The release that this is a revision of."""
        return ReleaseId(self.fields["namespace"], self.fields["name"])

    @property
    def info(self) -> Json:
        """The status, the description, the notes and the times."""
        info: Json = self.fields["info"]
        return info

    @property
    def restores(self) -> int | None:
        """The revision that this one copies, if a rollback made it."""
        found = re.match(rf"{_ROLLBACK_TO}(\d{{1,9}})\b", self.info.get("description") or "")
        return int(found[1]) if found else None

    def restoring(self, number: int) -> Self:
        """Return a copy with the description that Helm gives to a rollback to this revision."""
        return self.with_info(description=f"{_ROLLBACK_TO}{number}")

    def with_fields(self, **fields: object) -> Self:
        """Return a copy in which these fields are replaced."""
        return replace(self, fields=self.fields | fields)

    def with_info(self, **info: object) -> Self:
        """Return a copy in which these fields of `info` are replaced."""
        return self.with_fields(info=self.info | info)

    def encoded(self) -> bytes:
        """Return the text that Helm stores, which must fit in `MOST_BYTES`."""
        return base64.b64encode(self.chart.compressed_with(self.fields))

    def holder(self, resource: Resource, labels: Mapping[str, str]) -> Json:
        """Return the Secret or the ConfigMap that stores this record."""
        release, number, data = self.release, self.fields["version"], self.encoded()
        own = {"name": release.name, "owner": "helm", "status": self.info["status"]}
        metadata = {
            "name": holder_name(release, number),
            "namespace": release.namespace,
            "labels": {**labels, **own, "version": str(number)},
        }
        holder: Json = {"apiVersion": "v1", "kind": resource.kind, "metadata": metadata}
        if resource == SECRETS:
            holder["type"], data = "helm.sh/release.v1", base64.b64encode(data)
        return holder | {"data": {"release": data.decode()}}


def holder_name(release: ReleaseId, number: int) -> str:
    """Return the name of the Secret or the ConfigMap that stores a revision."""
    return f"{HELM_RECORD_PREFIX}v1.{release.name}.v{number}"


def file_digests(chart: Json) -> FileDigests:
    """Digest each template and file of a chart as Helm stores it, and its default values."""
    entries = [*(chart.get("templates") or ()), *(chart.get("files") or ())]
    files = {entry["name"]: entry.get("data") or "" for entry in entries}
    files["values.yaml"] = chart.get("values") or {}
    return frozenset((name, digests.digest(data)) for name, data in files.items())


@lru_cache(maxsize=32)
def _shared_chart(text: bytes) -> StoredChart:
    return StoredChart(text)


def _compact(value: Json) -> bytes:
    return json.dumps(value, separators=(",", ":")).encode()
