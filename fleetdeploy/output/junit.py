"""Writes the report of `--junit`, with a suite for each cluster and a test case for each target."""

import re
from collections.abc import AsyncIterable, Callable, Sequence
from pathlib import Path
from xml.etree.ElementTree import Element, SubElement, indent, tostring

import anyio.to_thread
import structlog

from fleetdeploy.model.events import Event
from fleetdeploy.model.outcome import ExitCode, Outcome, State
from fleetdeploy.model.rollout import CheckReading, Result
from fleetdeploy.output.layout import as_text, error_lines, one_line
from fleetdeploy.output.text import item_lines
from fleetdeploy.report.failures import explain_failure
from fleetdeploy.report.run_state import RunState
from fleetdeploy.report.summary import headline, verdict
from fleetdeploy.system.files import write_whole

log = structlog.get_logger()

_TAGS = {
    State.FAILED: "failure",
    State.ROLLED_BACK: "failure",
    State.BLOCKED: "error",
    State.UNKNOWN: "error",
    State.SKIPPED: "skipped",
    State.DEFERRED: "skipped",
    State.HELD: "skipped",
}
_GOOD_ENDS = ExitCode.OK, ExitCode.CHANGES_PENDING, ExitCode.DEFERRED
# Printable, but not allowed in XML.
_NONCHARACTERS = re.compile("[\ufffe\uffff]")


async def write(
    events: AsyncIterable[Sequence[Event]],
    path: Path,
    warn: Callable[[str], None] = log.warning,
) -> None:
    """Write the report once the events have ended. A failure to write it is only a warning."""
    text = _report(await RunState.gather(events))
    try:
        await anyio.to_thread.run_sync(_save, path, text)
    except OSError as error:
        warn(f"cannot write the JUnit report {path}: {error.strerror}")


def _report(run: RunState) -> str:
    root = Element("testsuites", name=f"fleetdeploy {run.command}", time=f"{run.elapsed:.3f}")
    suites: dict[str, Element] = {}
    for target, outcome in run.results():
        if target.cluster not in suites:
            suites[target.cluster] = SubElement(root, "testsuite", name=one_line(target.cluster))
        seconds = run.targets[target.id].seconds or 0
        _explain(_case(suites[target.cluster], target.id, seconds), outcome)
    _add_checks(root, run)
    unsuccessful = root.findall(".//failure") + root.findall(".//error")
    # A run that was refused or interrupted needs a failing case, or it would seem to have passed.
    if run.errors or (run.exit_code not in _GOOD_ENDS and not unsuccessful):
        case = _case(SubElement(root, "testsuite", name="fleetdeploy"), run.command, 0)
        error = SubElement(case, "error", message=verdict(run.exit_code))
        error.text = as_text(error_lines(run.errors) or [headline(run)])
    for element in (root, *root):
        _set_totals(element)
    indent(root)
    body = _NONCHARACTERS.sub("\ufffd", tostring(root, encoding="unicode"))
    return f'<?xml version="1.0" encoding="utf-8"?>\n{body}\n'


def _add_checks(root: Element, run: RunState) -> None:
    for name, wave in run.waves.items():
        if not any(check.latest for check in wave.checks.values()):
            continue
        suite = SubElement(root, "testsuite", name=f"checks of wave {name}")
        for check in wave.checks.values():
            for target, reading in check.latest.items():
                title = f"{check.name} for {target}" if check.per_target else check.name
                _explain_check(_case(suite, title, 0), reading, final=check.final[target])


def _explain_check(case: Element, reading: CheckReading, *, final: bool) -> None:
    # A pass counts only at the end of the soak, so an earlier one is shown as skipped.
    passed = "system-out" if final else "skipped"
    tag = {Result.FAIL: "failure", Result.UNKNOWN: "error"}.get(reading.result, passed)
    element = SubElement(case, tag)
    element.text = as_text([reading.message, *reading.evidence])
    if tag != "system-out":
        element.set("message", one_line(reading.message))


def _case(suite: Element, name: str, seconds: float) -> Element:
    classname = suite.attrib["name"]
    return SubElement(
        suite, "testcase", classname=classname, name=one_line(name), time=f"{seconds:.3f}"
    )


def _explain(case: Element, outcome: Outcome) -> None:
    if outcome.state not in _TAGS:
        lines = [*(f"note: {n}" for n in outcome.notes), *(f"drift: {d}" for d in outcome.drift)]
        if lines:
            SubElement(case, "system-out").text = as_text(lines)
        return
    element = SubElement(case, _TAGS[outcome.state], message=outcome.state.value)
    if outcome.state is State.HELD and outcome.notes:
        element.set("message", one_line(outcome.notes[0]))
    if outcome.failure:
        element.set("message", one_line(outcome.failure.message))
        element.text = as_text(item_lines(explain_failure([outcome])))
        if element.tag != "skipped":
            element.set("type", outcome.failure.reason.value)


def _set_totals(element: Element) -> None:
    totals = {"tests": "testcase", "failures": "failure", "errors": "error", "skipped": "skipped"}
    for attribute, tag in totals.items():
        element.set(attribute, str(len(element.findall(f".//{tag}"))))


def _save(path: Path, text: str) -> None:
    if path.exists() and not path.is_file():
        # A pipe or a device must be written to, not replaced.
        path.write_text(text, encoding="utf-8")
        return
    write_whole(path, text)
