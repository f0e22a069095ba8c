"""Tells webhooks how a run ended. A webhook's URL is a credential, so no message holds it."""

import html
from collections.abc import AsyncIterable, Callable, Sequence
from dataclasses import asdict

import anyio

from fleetdeploy.model.events import Event, RunFinished
from fleetdeploy.model.fleet import Webhook
from fleetdeploy.model.objects import Json
from fleetdeploy.model.outcome import ExitCode
from fleetdeploy.model.text import listed
from fleetdeploy.output.json_output import FORMAT_VERSION
from fleetdeploy.output.layout import one_line
from fleetdeploy.report import wording
from fleetdeploy.report.grouping import group_drift, group_notes, group_work
from fleetdeploy.report.run_state import RunState
from fleetdeploy.report.summary import check_rows, failure_groups, headline

DEADLINE_SECONDS = 5.0

_RESULTS: dict[ExitCode | None, str] = {ExitCode.OK: "succeeded", ExitCode.DEFERRED: "deferred"}
_MOST_LINES = 8
_LONGEST_LINE = 400


async def send(
    events: AsyncIterable[Sequence[Event]],
    webhooks: Sequence[Webhook],
    warn: Callable[[str], None],
    name: str | None = None,
) -> None:
    """Tell the webhooks when the run ends. `name` names the inventory if there is no plan."""
    run = RunState()
    told = None
    async for batch in events:
        for event in batch:
            run.apply(event)
            if not isinstance(event, RunFinished) or run.command in ("plan", "status"):
                continue
            # After a retry from the final screen, a run finishes again.
            ending = run.exit_code, run.results()
            if ending != told and not run.unconfirmed:
                told = ending
                await _tell(webhooks, run, warn, name)


async def _tell(
    webhooks: Sequence[Webhook], run: RunState, warn: Callable[[str], None], name: str | None
) -> None:
    result = _RESULTS.get(run.exit_code, "failed")
    occasions = {result, "drifted"} if _drift(run) else {result}

    async def tell_one(number: int, url: str) -> None:
        problem = await _post(url, _body(run, result, name))
        if problem:
            warn(f"webhook {number} in `notify` was not delivered: {problem}")

    async with anyio.create_task_group() as tasks:
        for number, webhook in enumerate(webhooks, 1):
            if occasions & webhook.when:
                tasks.start_soon(tell_one, number, webhook.url)


async def _post(url: str, body: Json) -> str | None:
    """Post the body, and return what went wrong, or None.

    aiohttp's own messages are not used, because they quote the secret URL.
    """
    import aiohttp

    try:
        with anyio.fail_after(DEADLINE_SECONDS):
            async with (
                aiohttp.ClientSession(trust_env=True) as session,
                session.post(url, json=body, allow_redirects=False) as response,
            ):
                return None if 200 <= response.status < 300 else f"it answered {response.status}"
    except TimeoutError:
        return f"no answer in {DEADLINE_SECONDS:g}s"
    except aiohttp.ClientSSLError:
        return "the TLS handshake failed"
    except (ValueError, aiohttp.NonHttpUrlClientError):
        return "its URL is not valid"
    except (aiohttp.ClientError, OSError):
        return "the connection failed"


def _drift(run: RunState) -> list[Json]:
    """List the drift that the plan found, repaired or not."""
    return _remarks(group_drift(target for target, _ in run.results()))


def _versions(run: RunState) -> list[Json]:
    """List each planned change of version, with the targets that it was planned for."""
    groups = group_work(target for target, _ in run.results())
    return [
        {
            "action": work.action.value,
            "chart": work.chart,
            "from": work.installed_version,
            "to": work.chart_version,
            "targets": ids,
        }
        for work, ids in groups
    ]


def _remarks(groups: Sequence[tuple[str, Sequence[str]]]) -> list[Json]:
    return [{"message": text, "targets": list(ids)} for text, ids in groups]


def _body(run: RunState, result: str, name: str | None) -> Json:
    failures = [
        {
            "state": group[0].state.value,
            "reason": failure.reason.value,
            "message": failure.message,
            "hint": failure.hint,
            "targets": [outcome.target for outcome in group],
        }
        for group in failure_groups(run)
        if (failure := group[0].failure)
    ]
    notes = _remarks(group_notes(outcome for _, outcome in run.results()))
    return {
        "text": _text(run, failures, notes, name),
        "formatVersion": FORMAT_VERSION,
        "run": run.id,
        **asdict(run.author),
        "command": run.command,
        "name": run.plan.name if run.plan else name,
        "chart": run.plan.chart if run.plan else None,
        "versions": _versions(run),
        "result": result,
        "exitCode": run.exit_code,
        "counts": {state.value: count for state, count in run.counts().items()},
        "failures": failures,
        "checks": [
            {"wave": wave, "name": check, "result": found, "message": message}
            for wave, check, found, message in check_rows(run)
        ],
        "notes": notes,
        "drift": _drift(run),
        "errors": [error.cause for error in run.errors],
    }


def _text(run: RunState, failures: Sequence[Json], notes: Sequence[Json], name: str | None) -> str:
    subject = wording.plan_title(run.plan) if run.plan else name or "fleetdeploy"
    details = [error.cause for error in run.errors]
    if run.plan and run.plan.changes_something:
        details.append(f"planned: {wording.work(run.plan.targets)}")
    details += [f"{listed(f['targets'], 3)} {f['state']}: {f['message']}" for f in failures]
    details += [f"{listed(note['targets'], 3)}: {note['message']}" for note in notes]
    left = group_drift(outcome for _, outcome in run.results())
    details += [f"{listed(ids, 3)} drifted: {line}" for line, ids in left]
    lines = [f"{subject}: {headline(run)}", *(f"• {line}" for line in details[:_MOST_LINES])]
    if len(details) > _MOST_LINES:
        lines.append(f"• and {len(details) - _MOST_LINES} more")
    if signature := wording.signature(run.author):
        lines.append(f"Started {signature}")
    # Slack reads <...> as a link or a mention.
    return "\n".join(html.escape(one_line(line)[:_LONGEST_LINE], quote=False) for line in lines)
