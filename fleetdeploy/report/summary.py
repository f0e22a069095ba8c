"""Reports how a run ended: its failures grouped by cause, next steps, and a closing line."""

from collections.abc import Mapping
from dataclasses import replace

from fleetdeploy.model.errors import Problem
from fleetdeploy.model.outcome import ExitCode, Outcome, State
from fleetdeploy.model.text import duration
from fleetdeploy.report import grouping, wording
from fleetdeploy.report import plan as planned
from fleetdeploy.report.document import Explanation, Fact, Remarks, Report, Sections, Table
from fleetdeploy.report.failures import explain_blockers, explain_failure
from fleetdeploy.report.run_state import EMPTY_PLAN, RunState
from fleetdeploy.report.status import status_report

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


def summary_report(run: RunState, *, below_plan: bool = False) -> Report:
    """Report the end of a run. With `below_plan`, omit the evidence that the plan showed."""
    if not run.plan:
        return Report("", {})
    if refusal := _refusal(run):
        return Report("", {}, refusal)
    groups = failure_groups(run)
    if below_plan:
        groups = [[_without_planned_evidence(run, outcome) for outcome in g] for g in groups]
    failures = [explain_failure(group) for group in groups]
    sections = {**_remarks(run), "Checks": [check_results(run)], "Failures": failures}
    return Report("", sections, [headline(run)])


def full_report(run: RunState) -> Report:
    """Report any command in one document, with what matters most first."""
    title = run.command.capitalize()
    if run.acts_as != run.command:
        title += " (dry run)"
    errors = {"Errors": [_explain_error(problem) for problem in run.errors]}
    plan = run.plan
    warnings = {"Warnings": [planned.warnings(plan or EMPTY_PLAN, run.warnings)]}
    if plan is None:
        ending = f"{verdict(run.exit_code).capitalize()} before there was a plan."
        if run.exit_code is ExitCode.BAD_INPUT:
            ending = "Refused: the input has mistakes. Nothing was written."
        return Report(title, {**errors, **warnings}, [ending])
    if run.command == "status":
        report = status_report(run, run.warnings)
        return replace(report, sections={**errors, **report.sections})

    refusal = _refusal(run) if run.writes else []
    started = run.writes and not refusal
    groups = _new_failures(run) if started else []
    sections: Sections = {
        **errors,
        "Failures": [explain_failure(group) for group in groups if group[0].state.failed],
        **explain_blockers(plan),
        "Not deployed": [explain_failure(group) for group in groups if not group[0].state.failed],
        **warnings,
        **_remarks(run),
        "Targets": [_outcomes(run)] if started else planned.actions(plan),
        "Waves": [planned.waves(plan)],
        "Checks": [check_results(run) or planned.checks(plan)],
        "Shared objects": [planned.shared_objects(plan)],
        "Changes": planned.changes(plan),
    }
    verdicts = [headline(run)] if started else [*refusal, planned.verdict(plan)]
    return Report(f"{title} for {wording.scope(plan)}", sections, verdicts)


def failure_groups(run: RunState) -> list[list[Outcome]]:
    """Group the unsuccessful targets by cause, with failed targets first and skipped ones last."""
    groups = grouping.group_failures(run.outcomes())
    return sorted(groups, key=lambda g: (not g[0].state.failed, g[0].state is State.SKIPPED))


def check_results(run: RunState) -> Table:
    """List each check that has run, with its worst result."""
    rows = [
        (wave.plan.name, check.name, check.result.value, check.summary)
        for wave in run.waves.values()
        for check in wave.checks.values()
        if check.result
    ]
    return Table(("Wave", "Check", "Result", "Latest"), rows)


def headline(run: RunState) -> str:
    """Say how a run ended, such as `Run 20270105-021500-7f3a failed after 42s: 3 rolled back.`"""
    words = [run.command.capitalize(), run.id]
    if run.finished:
        words += [verdict(run.exit_code), f"after {duration(run.elapsed)}"]
    else:
        words.append("has not finished")
    return f"{' '.join(filter(None, words))}: {state_counts(run.counts(), run.command)}."


def verdict(exit_code: ExitCode | None) -> str:
    """Name an exit code in one word."""
    return _VERDICTS[exit_code]


def state_counts(counts: Mapping[State, int], command: str) -> str:
    """Count targets by state, such as `9 deployed, 3 rolled back`."""
    return wording.target_counts(
        (counts.get(state, 0), wording.state_words(state, command)) for state in State
    )


def _refusal(run: RunState) -> list[str]:
    """Say why the plan was not carried out, if it was not."""
    if run.unconfirmed:
        return ["The plan was not confirmed. Nothing was written."]
    if run.plan and run.plan.is_stale:
        return ["Refused: the saved plan is stale. Nothing was written."]
    if run.exit_code is ExitCode.BLOCKED:
        return [
            "Refused: the plan has blocked targets. Nothing was written.",
            "next: clear what blocks them, or add --skip-blocked to go on without them",
        ]
    return []


def _without_planned_evidence(run: RunState, outcome: Outcome) -> Outcome:
    blocker = run.targets[outcome.target].plan.blocked
    if blocker and outcome.failure == blocker:
        return replace(outcome, failure=replace(blocker, evidence=()))
    return outcome


def _new_failures(run: RunState) -> list[list[Outcome]]:
    """Return the groups of failures that the plan's blockers do not already explain."""
    return [
        group
        for group in failure_groups(run)
        if not all(run.targets[outcome.target].plan.blocked for outcome in group)
    ]


def _explain_error(problem: Problem) -> Explanation:
    facts = [Fact("error", str(replace(problem, hint=None)))]
    if problem.hint:
        facts.append(Fact("next", problem.hint))
    return Explanation("", State.FAILED, facts)


def _remarks(run: RunState) -> Sections:
    return {
        "Drift": [Remarks("drift", grouping.group_remaining_drift(run.outcomes()))],
        "Notes": [Remarks("note", grouping.group_notes(run.outcomes()))],
    }


def _outcomes(run: RunState) -> Table:
    """List the targets that changed or did not succeed. Failures go first, in case of a cut."""
    rows, texts = [], []
    for target, outcome in sorted(run.results(), key=lambda result: not result[1].failure):
        if outcome.state is not State.UNCHANGED:
            result, why = wording.state_words(outcome.state, run.command), wording.why(target)
            rows.append((target.id, outcome.action, result, str(outcome.revision or ""), why))
            texts.append((target.id, f"{result}: {why}"))
    return Table(("Target", "Action", "Result", "Revision", "Why"), rows, planned.digest_of(texts))
