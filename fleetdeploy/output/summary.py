"""How a run ended: like failures together, what to do next, and one closing line."""

from collections.abc import Iterable, Mapping

from fleetdeploy.model.events import Event
from fleetdeploy.model.outcome import ExitCode, Outcome, State
from fleetdeploy.output.failures import failure_lines
from fleetdeploy.output.layout import Lines, as_text, error_lines, names, paragraphs
from fleetdeploy.output.plan import obstacle_lines
from fleetdeploy.output.record import RunRecord
from fleetdeploy.rules.report.grouping import group_failures, group_remarks
from fleetdeploy.rules.text import duration

_VERDICTS = {
    None: "unfinished",
    ExitCode.OK: "succeeded",
    ExitCode.FAILED: "failed",
    ExitCode.BAD_INPUT: "refused",
    ExitCode.BLOCKED: "refused",
    ExitCode.CHANGES_PENDING: "succeeded",
    ExitCode.DEFERRED: "deferred",
    ExitCode.INTERRUPTED: "interrupted",
    ExitCode.TERMINATED: "interrupted",
}


def summarise(events: Iterable[Event]) -> str:
    """What stays in the scrollback after the terminal UI, which takes the plan with it."""
    record = RunRecord.of(events)
    refused = record.plan if record.exit_code is ExitCode.BLOCKED else None
    blocks = [
        [f"warning: {warning}" for warning in record.warnings],
        obstacle_lines(refused) if refused else [],
        summary_lines(record),
        error_lines(record.errors),
    ]
    return as_text(paragraphs(blocks))


def summary_lines(record: RunRecord) -> Lines:
    if record.plan is None:
        return []
    if record.unconfirmed:
        return ["The plan was not confirmed. Nothing was written."]
    if record.exit_code is ExitCode.BLOCKED:
        return [
            "Refused: the plan has blocked targets. Nothing was written.",
            "  next: clear what blocks them, or add --skip-blocked to go on without them",
        ]
    outcomes = [outcome for _, outcome in record.results()]
    notes = group_remarks((o.target, note) for o in outcomes if not o.failure for note in o.notes)
    return paragraphs(
        [
            [line for note, ids in notes for line in (f"note: {note}", *names(ids, "  on "))],
            *map(failure_lines, troubles(record)),
            [headline(record)],
        ]
    )


def troubles(record: RunRecord) -> list[list[Outcome]]:
    """The groups of targets that did not succeed: failures before what they held back."""
    groups = group_failures(outcome for _, outcome in record.results())
    return sorted(groups, key=lambda g: (not g[0].state.failed, g[0].state is State.SKIPPED))


def headline(record: RunRecord) -> str:
    """Such as `Run 20270105-021500-7f3a failed in 42s: 9 deployed, 3 rolled back.`"""
    words = [record.command.capitalize(), record.started.run if record.started else ""]
    if record.finished:
        words += [verdict(record.exit_code), f"after {duration(record.elapsed)}"]
    else:
        words.append("has not finished")
    return f"{' '.join(filter(None, words))}: {state_counts(record.counts())}."


def verdict(exit_code: ExitCode | None) -> str:
    return _VERDICTS[exit_code]


def state_counts(counts: Mapping[State, int]) -> str:
    parts = [f"{counts[state]} {state.replace('-', ' ')}" for state in State if counts.get(state)]
    return ", ".join(parts) or "no targets"
