"""Lays out what `doctor`, `health` and `validate` print, as text and as JSON."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from itertools import groupby

from fleetdeploy.health.states import Readiness
from fleetdeploy.inventory.parse.names import BUILT_IN_LABELS
from fleetdeploy.masking.masker import masked_data
from fleetdeploy.model.checkup import CheckupResult
from fleetdeploy.model.fleet import Target
from fleetdeploy.model.objects import Json, ObjectRef
from fleetdeploy.model.text import counted, listed
from fleetdeploy.output import layout
from fleetdeploy.output.json_output import fields
from fleetdeploy.output.layout import Lines, table
from fleetdeploy.report.grouping import grouped

_MARGIN = " " * 11

Judged = tuple[ObjectRef, Readiness]


def checkup_lines(checks: Sequence[CheckupResult]) -> Lines:
    """Lay out `doctor`'s checks by cluster, with a verdict."""
    blocks = [
        [cluster or "This machine", *(line for check in of_cluster for line in _check_lines(check))]
        for cluster, of_cluster in groupby(checks, lambda check: check.cluster)
    ]
    return layout.paragraphs([*blocks, _verdict(checks)])


def _check_lines(check: CheckupResult) -> Lines:
    resources = grouped(
        ((right.verbs, right.namespaces), ".".join(filter(None, (right.resource, right.group))))
        for right in check.missing
    )
    details = []
    for (verbs, namespaces), names in resources.items():
        where = f" in {listed(namespaces)}" if namespaces else ""
        details.append(f"may not: {', '.join(verbs)} {', '.join(names)}{where}")
    details += layout.quoted(check.evidence, "| ")
    if check.cost:
        details.append(f"cost: {check.cost}")
    if check.hint:
        details.append(f"next: {check.hint}")
    return [f"  {check.level:<8} {check.topic}: {check.message}", *(_MARGIN + d for d in details)]


def _verdict(checks: Sequence[CheckupResult]) -> Lines:
    levels = Counter(check.level for check in checks)
    failed = counted(levels["failed"], "check") + " failed"
    return [
        f"{failed if levels['failed'] else 'Nothing that is needed is missing'}; "
        f"{counted(levels['warning'], 'warning')}.",
        "`fleetdeploy plan` checks the chart, and the rights for its own objects.",
    ]


def describe_health(judged: Judged) -> Json:
    """Describe an object's health for JSON."""
    ref, reading = judged
    found = {"health": reading.health, "message": reading.summary, "hint": reading.hint}
    return fields(ref, "kind", "namespace", "name") | found


def health_lines(judged: Sequence[Judged]) -> Iterator[str]:
    """Lay out the health of objects as a table, with a hint below any that has one."""
    rows = [(r.health.value, layout.one_line(str(ref)), r.summary) for ref, r in judged]
    for line, (_, reading) in zip(table(rows), judged, strict=True):
        yield line
        if reading.hint:
            yield f"  {reading.hint}"


def describe_listed(target: Target, mask: Callable[[str], str]) -> Json:
    """Describe a target for the JSON of `validate`."""
    return {
        **fields(target, "id", "cluster", "namespace", "release", "needs"),
        **dict.fromkeys(("action", "state", "revision", "reason", "message")),
        "chartVersion": target.versioned_chart.version,
        "chart": target.chart.short_name,
        "hold": masked_data({"reason": target.hold}, mask) if target.hold else None,
        "labels": {k: v for k, v in target.labels.items() if k not in BUILT_IN_LABELS},
    }


def target_lines(entries: Sequence[Json]) -> Lines:
    """Lay out targets from `describe_listed` as a table."""
    rows = [("TARGET", "RELEASE", "VERSION", "LABELS")]
    for entry in entries:
        labels = ",".join(f"{key}={value}" for key, value in entry["labels"].items())
        rows.append((entry["id"], entry["release"] or "-", entry["chartVersion"] or "-", labels))
    held = [
        f"{entry['id']} is held: {entry['hold']['reason']}" for entry in entries if entry["hold"]
    ]
    return [*table(rows), *held]
