"""What `fleetdeploy health` prints."""

from collections.abc import Iterator, Sequence

from fleetdeploy.model.objects import Json, ObjectRef
from fleetdeploy.output import layout
from fleetdeploy.rules.health.custom.reading import Reading

Judged = tuple[ObjectRef, Reading]


def describe(judged: Judged) -> Json:
    ref, reading = judged
    return {
        "kind": ref.kind,
        "namespace": ref.namespace,
        "name": ref.name,
        "health": reading.health.value,
        "message": reading.message,
        "hint": reading.hint,
    }


def lines(judged: Sequence[Judged]) -> Iterator[str]:
    rows = [(r.health.value, layout.one_line(str(ref)), r.message) for ref, r in judged]
    for line, (_, reading) in zip(layout.table(rows), judged, strict=True):
        yield line
        if reading.hint:
            yield f"  {reading.hint}"
