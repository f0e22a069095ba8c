"""The API's `Status`: how a server says why it refused a request."""

import re
from dataclasses import dataclass
from typing import Any, Self

from fleetdeploy.model.objects import Json

# Admission refusals are recognised by their message, because a webhook can give any `reason`.
_ADMISSION = re.compile(
    r'admission webhook "[^"]*" denied|ValidatingAdmissionPolicy \S+ .*denied|violates PodSecurity'
)
_BREAKS_SCHEMA = re.compile("failed to create typed patch|unable to convert unstructured object")
_QUOTA = re.compile(r"is forbidden: (exceeded|failed) quota")


@dataclass(frozen=True, slots=True)
class Cause:
    """One of the causes that a refusal lists, usually about one field."""

    type: str = ""
    """Such as `FieldValueInvalid`. The API's JSON calls it `reason`."""
    field: str = ""
    """Empty if the cause is about the whole object."""
    message: str = ""

    @classmethod
    def parse(cls, body: Json) -> Self:
        """Read one entry of a `Status`'s `details.causes`."""
        field = _text(body, "field")
        # The server writes `<nil>` when a CRD's validation rule is about the whole object.
        if field == "<nil>":
            field = ""
        return cls(_text(body, "reason"), field, _text(body, "message"))


@dataclass(frozen=True, slots=True)
class Status:
    """An API server's refusal.

    A field that the server left out is empty. Values that the messages quote have already been
    masked by `kube.http.secrecy`.
    """

    code: int
    reason: str = ""
    """Such as `Invalid` or `AlreadyExists`."""
    message: str = ""
    causes: tuple[Cause, ...] = ()
    kind: str = ""
    """The kind of the refused object. For most reasons this is the plural, as in `pods`."""
    name: str = ""

    @property
    def by_admission(self) -> bool:
        """Whether a webhook or a policy has denied the request."""
        return bool(_ADMISSION.search(self.message))

    @property
    def over_quota(self) -> bool:
        """Whether a ResourceQuota has denied the request."""
        return self.reason == "Forbidden" and bool(_QUOTA.search(self.message))

    @property
    def namespace_terminating(self) -> bool:
        """Whether the request was refused because its namespace is being deleted."""
        return any(cause.type == "NamespaceTerminating" for cause in self.causes)

    @property
    def lacks_right(self) -> bool:
        """Whether RBAC refused it. Admission, quotas and a dying namespace also give a 403."""
        has_other_cause = self.by_admission or self.over_quota or self.namespace_terminating
        return self.code == 403 and not has_other_cause

    @property
    def breaks_schema(self) -> bool:
        """Whether an apply did not fit its kind's schema. The server answers that with a 500."""
        return bool(_BREAKS_SCHEMA.search(self.message))

    @classmethod
    def parse(cls, code: int, body: Json) -> Self:
        """Read a `Status` of any shape, as an aggregated API or a gateway may have written it."""
        details = _mapping(body.get("details"))
        listed = details.get("causes")
        causes = tuple(
            Cause.parse(_mapping(cause)) for cause in (listed if isinstance(listed, list) else ())
        )
        reason, message = _text(body, "reason"), _text(body, "message") or f"HTTP {code}"
        return cls(code, reason, message, causes, _text(details, "kind"), _text(details, "name"))


def _mapping(value: Any) -> Json:
    return value if isinstance(value, dict) else {}


def _text(fields: Json, key: str) -> str:
    value = fields.get(key)
    return value if isinstance(value, str) else ""
