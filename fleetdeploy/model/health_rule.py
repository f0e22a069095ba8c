"""An entry of `health.rules`."""

from dataclasses import dataclass


@dataclass(frozen=True, slots=True)
class HealthRule:
    """Expressions in CEL over the live object. As in Flux, it serves every version of its kind."""

    group: str
    kind: str
    current: str
    failed: str | None = None
    in_progress: str | None = None

    @property
    def group_kind(self) -> tuple[str, str]:
        return self.group, self.kind
