"""Describes the releases that exist before there is an inventory for them."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from fleetdeploy.model.fleet import DEFAULT_DRIVER
from fleetdeploy.model.objects import Json

Address = tuple[str, str, str]
"""A context, a namespace and a release's name."""
Place = tuple[str, ...]
"""A cluster as `(context,)`, or a namespace as `(context, namespace)`."""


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
    driver: str = DEFAULT_DRIVER
    revision: int = 0
    """The revision that has these values. 0 means the latest."""
    inventory: str | None = None
    """The name of the inventory that made it, if one did."""
    chart: Json = field(default_factory=dict)
    """The inventory's `chart`, without the version. It is empty if only Helm's record is known."""
    settings: Json = field(default_factory=dict)
    """More keys of its layer: `helm`, `rollout`, `health`, `secrets` and `patches`."""
    labels: Mapping[str, str] = field(default_factory=dict)
    needs: tuple[Address, ...] = ()
    files: tuple[ValuesFile, ...] = ()
    """The values files, which apply before `values`."""
    for_tenant: bool = False
    """Whether a helmfile's template fills in its namespace, as it does for a list of tenants."""

    @property
    def address(self) -> Address:
        """Its context, namespace and name."""
        return self.context, self.namespace, self.name

    @property
    def place(self) -> Place:
        """Its context and namespace."""
        return self.context, self.namespace

    def __str__(self) -> str:
        return "/".join(self.address)


@dataclass(slots=True)
class Notes:
    """Collects what the user must be told. Each text is shown once, after all of its subjects."""

    _gaps: dict[str, list[str]] = field(default_factory=dict)
    _remarks: dict[str, list[str]] = field(default_factory=dict)

    def gap(self, subject: object, text: str) -> None:
        """Note something that the inventory would deploy differently, or not at all."""
        _add(self._gaps, subject, text)

    def remark(self, subject: object, text: str) -> None:
        """Note something that is worth knowing, but needs no action before a run."""
        _add(self._remarks, subject, text)

    @property
    def gaps(self) -> list[str]:
        """A line for each gap."""
        return _lines(self._gaps)

    @property
    def remarks(self) -> list[str]:
        """A line for each remark."""
        return _lines(self._remarks)


def _add(subjects: dict[str, list[str]], subject: object, text: str) -> None:
    names = subjects.setdefault(text, [])
    if subject:
        names.append(str(subject))


def _lines(subjects: Mapping[str, list[str]]) -> list[str]:
    return [
        f"{', '.join(dict.fromkeys(names))}: {text}" if names else text
        for text, names in subjects.items()
    ]
