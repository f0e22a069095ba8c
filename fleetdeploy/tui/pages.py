"""Chooses what the pages about a plan, a target and a run's failures say."""

import re
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import replace

from fleetdeploy.model.outcome import Outcome, State
from fleetdeploy.model.plan import Plan
from fleetdeploy.report import plan as planned
from fleetdeploy.report import wording
from fleetdeploy.report.document import Fact, items_of
from fleetdeploy.report.failures import explain_blockers, explain_failure
from fleetdeploy.report.grouping import group_failures
from fleetdeploy.report.wording import time_between
from fleetdeploy.tui import documents
from fleetdeploy.tui.lines import BLANK, Page, Paragraph, column, indented, signed, span
from fleetdeploy.tui.look import BAD, BOLD, DIM, GOOD, PLAIN, WARN
from fleetdeploy.tui.state.run import RunView
from fleetdeploy.tui.state.target import TargetView
from fleetdeploy.tui.status import Status

_MOST_CHANGES = 200
_SHORTEST_SUBJECT = 6
_ABOUT_AN_OBJECT = re.compile(r"[A-Z]\w+/\S+: ")


def problems(plan: Plan) -> Page:
    """Show what blocks the plan, its warnings, and drift."""
    blockers = items_of(explain_blockers(plan))
    return documents.page([*blockers, planned.warnings(plan, plan.warnings), planned.drift(plan)])


def changes(plan: Plan) -> Page:
    """Show the plan's diffs and shared objects."""
    items = list(filter(None, planned.changes(plan)))
    yield from documents.page(items[:_MOST_CHANGES])
    if len(items) > _MOST_CHANGES:
        yield Paragraph("There are more changes. Open a target to see all of its own.", DIM)
        yield BLANK
    yield from documents.page([planned.shared_objects(plan)])


def waves(plan: Plan) -> Page:
    """Show the plan's waves and their checks."""
    return documents.page([planned.waves(plan), planned.checks(plan)])


def failures(run: RunView) -> Page:
    """Show the run's problems, each cause of failure once, and then the notices."""
    for problem in run.errors:
        yield signed("✗", str(problem), BAD, PLAIN)
        yield BLANK
    not_started = (Status.DEFERRED, Status.SKIPPED)
    with_cause = [t for t in run.targets.values() if t.status.fault or t.status in not_started]
    # Give every target the same state, so that they are grouped by cause alone. A target in flight
    # has no outcome of its own yet.
    groups = group_failures(
        Outcome(target.plan.id, target.action, State.FAILED, failure=target.cause)
        for target in sorted(with_cause, key=lambda target: target.status)
    )
    shown_hints: set[Fact] = set()
    for group in sorted(groups, key=lambda group: run.targets[group[0].target].status):
        targets = [run.targets[outcome.target] for outcome in group]
        explained = explain_failure(group)
        facts = [_with_brief_evidence(fact) for fact in explained.facts if fact not in shown_hints]
        shown_hints.update(fact for fact in facts if fact.label == "next")
        explained = replace(explained, title=_cause_title(targets), facts=facts)
        yield from documents.explanation(explained, targets[0].status)
        yield BLANK
    for message, level in dict.fromkeys((notice.message, notice.level) for notice in run.notices):
        yield documents.remark(level, message)


def _with_brief_evidence(fact: Fact) -> Fact:
    """Drop the evidence that restates the cause. A target's own screen has all of it."""
    lines = [line for line in fact.evidence if not _ABOUT_AN_OBJECT.match(line)]
    # An error from Go repeats its subject, such as an image, in each layer that wraps it.
    subject = fact.text.rpartition(" ")[2]
    brief = []
    for line in lines or fact.evidence[:1]:
        *layers, innermost = line.split(": ")
        if len(subject) >= _SHORTEST_SUBJECT:
            layers = [layer for layer in layers if subject not in layer]
        brief.append(": ".join([*layers, innermost]))
    return replace(fact, evidence=tuple(brief))


def _cause_title(targets: Sequence[TargetView]) -> str:
    """Name a cause and its targets' states, such as `OOMKilled: 2 rolled-back, 1 stuck`."""
    first = targets[0]
    assert first.cause is not None
    if len(targets) == 1:
        return f"{first.cause.reason}: {first.plan.id} {first.label}"
    labels = Counter(target.label for target in targets)
    return f"{first.cause.reason}: {', '.join(f'{n} {label}' for label, n in labels.items())}"


def overview(target: TargetView) -> Page:
    """Show a target's details, headed by its reason code or else by why it changes."""
    if target.cause:
        yield Paragraph(
            target.cause.reason, target.status.style + BOLD, [target.status.with_sign()]
        )
    elif target.plan.why and not target.plan.hold:
        yield Paragraph(wording.why_and_when(target.plan))
    yield from details(target)


def details(target: TargetView) -> Page:
    """Show a target's cause and next step first, and then the evidence and its timeline."""
    cause, outcome = target.cause, target.outcome
    if cause:
        yield indented(cause.message)
        if cause.hint and target.status is not Status.RUNNING:
            yield documents.next_step(cause.hint)
        yield from map(documents.quoted, cause.evidence)
        yield from map(indented, outcome.notes if outcome else ())
    elif target.reason and not target.holder:
        yield indented(target.reason)
    if target.holder:
        yield indented(f"locked by {target.holder}", DIM)
    yield from (documents.remark("drift", line) for line in (outcome or target.plan).drift)
    yield from (documents.remark("warning", line) for line in target.plan.warnings)
    if target.timeline:
        yield from (BLANK, Paragraph("Timeline", BOLD), *_timeline(target))
    if target.history:
        yield from (BLANK, Paragraph("History", BOLD), *_history(target))


def _history(target: TargetView) -> Page:
    for change in target.history:
        lead = [span(f"  {wording.moment(change.at)}  ", DIM)]
        text = f"{change.what}, by run {change.run}"
        yield Paragraph(f"{text}: {change.result}" if change.result else text, PLAIN, lead)
        if signature := wording.signature(change.author):
            yield Paragraph(signature, DIM, [span("    ")])


def _timeline(target: TargetView) -> Page:
    width = max(len(moment.what) for moment in target.timeline)
    for at, status, what, detail in target.timeline:
        since = f"+{time_between(target.timeline[0].at, at)}"
        lead = [span(f"{since:>7}  ", DIM), status.with_sign(f"{what:{width}}  ")]
        yield Paragraph(detail, PLAIN, lead)


def _objects(target: TargetView) -> Page:
    longest = max((len(str(status.object)) for status in target.objects), default=0)
    width = min(documents.WIDEST_CELL, longest)
    for status in sorted(target.objects, key=lambda status: status.ready):
        state = span("✓ ready      ", GOOD) if status.ready else span("● not ready  ", WARN)
        lead = [state, column(str(status.object), width), span("  ")]
        yield Paragraph(status.summary, DIM if status.ready else PLAIN, lead)


def _events(target: TargetView) -> Page:
    for line in dict.fromkeys(target.output.get("events", ())):
        yield signed("•", line, WARN, PLAIN)


def _logs(target: TargetView) -> Page:
    for index, (title, lines) in enumerate(target.logs.items()):
        if index:
            yield BLANK
        yield Paragraph(title, BOLD)
        for line in lines:
            yield indented(line, verbatim=True)


def _helm(target: TargetView) -> Page:
    return [Paragraph(line, verbatim=True) for line in target.output.get("helm", ())]


def _diffs(target: TargetView) -> Page:
    for change in target.plan.changes:
        yield from documents.diff(change)
        yield BLANK


TABS: dict[str, tuple[Callable[[TargetView], Page], str]] = {
    "Overview": (overview, ""),
    "Objects": (_objects, "No object has been waited for."),
    "Events": (_events, "No Kubernetes events. They are collected for what is not ready."),
    "Logs": (_logs, "No logs. They are collected from containers that fail."),
    "Helm": (_helm, "No step has been run yet."),
    "Diff": (_diffs, "The plan shows no change to any object."),
}
"""The tabs of a target's screen, each with its page and what to say when that is empty."""

WATCH_TABS = {
    "Overview": (overview, "It is not installed."),
    "History": (_history, "No run has changed it."),
}
"""The tabs under `status --watch`, which sees neither a run's plan nor its output."""
