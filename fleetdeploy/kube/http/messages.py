"""A request to an API server, and what its answer means."""

import json
import re
from collections.abc import AsyncGenerator, Mapping
from dataclasses import dataclass, field
from typing import Protocol

from fleetdeploy.model.objects import Json
from fleetdeploy.model.status import Status
from fleetdeploy.objects import helm_yaml
from fleetdeploy.objects.managed_fields import HELM

JSON = "application/json"

# Most 500s are final, such as a broken webhook or a field that server-side apply does not know.
# Passing faults of etcd have no `reason` of their own, so they are recognised by their message.
_STORAGE_FAILURE = re.compile(r"etcd|rpc error|time(d )?out|deadline|connection re|try again", re.I)
_TOO_LARGE = re.compile(r"request is too large|message larger than max")


@dataclass(frozen=True, slots=True)
class Request:
    """One HTTP request to an API server."""

    method: str
    path: str
    query: Mapping[str, str] = field(default_factory=dict)
    body: Json | bytes | None = field(default=None, repr=False)
    content_type: str = JSON
    accept: str = JSON
    repeatable: bool = True
    """False if doing it twice would do harm, as when the server chooses a new object's name."""
    stream: bool = False

    @property
    def writes(self) -> bool:
        """Whether it is anything but a GET."""
        return self.method != "GET"

    @property
    def writes_chart_object(self) -> bool:
        """Whether it writes a chart's object, which a slow admission webhook may have to review."""
        return self.writes and self.query.get("fieldManager") == HELM


class Stream(Protocol):
    """A body that is still arriving. It ends quietly when the connection breaks."""

    def lines(self) -> AsyncGenerator[bytes, None]:
        """Yield each whole line as it arrives."""

    def close(self) -> None:
        """Close the connection."""


@dataclass(slots=True)
class Response:
    """An API server's answer to one request."""

    code: int
    body: bytes = field(default=b"", repr=False)
    retry_after: float | None = None
    stream: Stream | None = None
    content_type: str = JSON
    repeated: bool = False
    """An earlier attempt may have taken effect, although its answer was lost."""

    @property
    def ok(self) -> bool:
        """Whether the request succeeded."""
        return 200 <= self.code < 300

    @property
    def status(self) -> Status:
        """The server's `Status`, or one made from the error page of a gateway."""
        if sent := status_object(self.body):
            return Status.parse(self.code, sent)
        text = " ".join(re.sub("<[^>]*>", " ", self.body[:2000].decode(errors="replace")).split())
        return Status(self.code, message=f"HTTP {self.code} {text[:200]}".strip())

    @property
    def transient(self) -> bool:
        """Whether it reports a passing fault, so that the request is worth repeating."""
        if self.code != 500:
            return self.code in (408, 429) or self.code > 501
        if self.retry_after is not None or not status_object(self.body):
            return True
        status = self.status
        if status.reason == "ServerTimeout":
            return True
        # These are final, although they can name etcd or a field such as `timeoutSeconds`.
        if status.breaks_schema or "webhook" in status.message or _TOO_LARGE.search(status.message):
            return False
        return bool(_STORAGE_FAILURE.search(status.message))

    @property
    def unexplained(self) -> bool:
        """Whether it is a 500 with no known cause, which may pass."""
        return self.code == 500 and not self.status.breaks_schema

    @property
    def possible_at_startup(self) -> bool:
        """Whether this refusal could come from a server that is still loading its roles or APIs."""
        if self.code == 404:
            return not self.status.name  # A 404 that names an object comes from a loaded API.
        return self.code == 403


class NoAnswer(Exception):
    """One attempt failed below HTTP."""

    def __init__(self, cause: str, *, sent: bool = False, remedy: str | None = None) -> None:
        super().__init__(cause)
        self.sent = sent
        """The server may have received the request."""
        self.remedy = remedy
        """What the user should do. It is set only if a retry is unlikely to help."""


_METADATA = f"{JSON};as=PartialObjectMetadata;g=meta.k8s.io;v=v1,{JSON}"
METADATA_LIST = f"{JSON};as=PartialObjectMetadataList;g=meta.k8s.io;v=v1,{JSON}"
MERGE_PATCH = "application/merge-patch+json"

# The charset parameter makes kubernetes-asyncio send our bytes unchanged. Its own JSON encoding
# would spell an emoji as two surrogates, which the server's YAML parser refuses.
APPLY_PATCH = "application/apply-patch+yaml; charset=utf-8"


def json_object(body: bytes) -> Json | None:
    """Return the JSON object in a body, or None if it holds anything else."""
    try:
        parsed = json.loads(body)
    except ValueError:
        return None
    return parsed if isinstance(parsed, dict) else None


def status_object(body: bytes) -> Json | None:
    """Return the `Status` in a body, or None if it holds anything else."""
    parsed = json_object(body)
    return parsed if parsed and parsed.get("kind") == "Status" else None


def accept(metadata_only: bool) -> str:
    """Return the `Accept` header for a whole object, or for its metadata alone."""
    return _METADATA if metadata_only else JSON


def aggregated_discovery(version: str) -> str:
    """Return the media type of one version of the aggregated discovery document."""
    return f"{JSON};g=apidiscovery.k8s.io;v={version};as=APIGroupDiscoveryList"


def as_apply_patch(body: Json) -> bytes:
    """Encode an object as the body of a server-side apply."""
    return helm_yaml.dump_json(body).encode()
