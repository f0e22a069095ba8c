"""Describes the releases that exist before there is an inventory for them."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from fleetdeploy.model.objects import Json

Address = tuple[str, str, str]
"""A context, a namespace and a release's name."""
Place = tuple[str, ...]
"""A cluster or a namespace: a context, alone or with a namespace."""


@dataclass(frozen=True, slots=True)
class ValuesFile:
    """A values file that the inventory refers to, instead of inlining its content."""

    entry: str | Json
    """Its entry in `valuesFiles`."""
    content: Json = field(repr=False)


@dataclass(frozen=True, slots=True)
class Release:
    """One release in one namespace, as its serving revision or a helmfile describes it."""

    context: str
    namespace: str
    name: str
    chart_name: str
    chart_version: str
    values: Json = field(repr=False)
    driver: str = "secret"
    revision: int = 0
    """The revision that has these values. Helm takes 0 for the latest."""
    inventory: str | None = None
    """The name of the inventory that made it, if one did."""
    chart: Json = field(default_factory=dict)
    """The `chart` as the inventory writes it, without the version. Helm does not record it."""
    settings: Json = field(default_factory=dict)
    """More keys of its layer: `helm`, `rollout`, `health`, `secrets` and `patches`."""
    labels: Mapping[str, str] = field(default_factory=dict)
    needs: tuple[Address, ...] = ()
    files: tuple[ValuesFile, ...] = ()
    """The `values` apply after these."""
    for_tenant: bool = False
    """Whether its namespace is known to be a tenant's, even if there is no other tenant."""

    @property
    def address(self) -> Address:
        """What tells the release from all others."""
        return self.context, self.namespace, self.name

    def __str__(self) -> str:
        return "/".join(self.address)


@dataclass(slots=True)
class Notes:
    """Collects what the user must be told, and says each text once for all of its releases."""

    _gaps: dict[str, list[str]] = field(default_factory=dict)
    _remarks: dict[str, list[str]] = field(default_factory=dict)

    def gap(self, subject: object, text: str) -> None:
        """Note something that the inventory would deploy differently, or not at all."""
        self._gaps.setdefault(text, []).extend([str(subject)] if subject else [])

    def remark(self, subject: object, text: str) -> None:
        """Note something that is worth knowing, but needs no action before a run."""
        self._remarks.setdefault(text, []).extend([str(subject)] if subject else [])

    @property
    def gaps(self) -> list[str]:
        """A line for each gap."""
        return _lines(self._gaps)

    @property
    def remarks(self) -> list[str]:
        """A line for each remark."""
        return _lines(self._remarks)


def _lines(subjects: Mapping[str, list[str]]) -> list[str]:
    return [
        f"{', '.join(dict.fromkeys(names))}: {text}" if names else text
        for text, names in subjects.items()
    ]
