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
from fleetdeploy.output.json_output import FORMAT_VERSION, fields
from fleetdeploy.output.layout import one_line
from fleetdeploy.report import grouping, wording
from fleetdeploy.report.document import Remark
from fleetdeploy.report.run_state import RunState
from fleetdeploy.report.summary import check_results, failure_groups, headline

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
    last_ending = None
    async for batch in events:
        for event in batch:
            run.apply(event)
            if not (isinstance(event, RunFinished) and run.writes):
                continue
            # After a retry from the final screen, a run finishes again.
            ending = run.exit_code, run.results()
            if ending != last_ending and not run.unconfirmed:
                last_ending = ending
                await _tell(webhooks, run, warn, name)


async def _tell(
    webhooks: Sequence[Webhook], run: RunState, warn: Callable[[str], None], name: str | None
) -> None:
    result = _RESULTS.get(run.exit_code, "failed")
    drifted = any(target.plan.drift for target in run.targets.values())
    occasions = {result, "drifted"} if drifted else {result}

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


def _body(run: RunState, result: str, name: str | None) -> Json:
    plans = [target.plan for target in run.targets.values()]
    failures = [
        {
            "state": group[0].state,
            **fields(group[0].failure, "reason", "message", "hint"),
            "targets": [outcome.target for outcome in group],
        }
        for group in failure_groups(run)
    ]
    notes = grouping.group_notes(run.outcomes())
    return {
        "text": _text(run, failures, notes, name),
        "formatVersion": FORMAT_VERSION,
        "run": run.id,
        **asdict(run.author),
        "command": run.command,
        "name": run.plan.name if run.plan else name,
        "chart": run.plan.chart if run.plan else None,
        "versions": [
            {"action": action, "chart": chart, "from": installed, "to": wanted, "targets": ids}
            for (action, chart, installed, wanted), ids in grouping.group_work(plans)
        ],
        "result": result,
        "exitCode": run.exit_code,
        "counts": run.counts(),
        "failures": failures,
        "checks": [
            {"wave": wave, "name": check, "result": found, "message": message}
            for wave, check, found, message in check_results(run).rows
        ],
        "notes": _remarks(notes),
        "drift": _remarks(grouping.group_found_drift(plans)),
        "errors": [error.cause for error in run.errors],
    }


def _remarks(remarks: Sequence[Remark]) -> list[Json]:
    return [{"message": text, "targets": list(ids)} for text, ids in remarks]


def _text(
    run: RunState, failures: Sequence[Json], notes: Sequence[Remark], name: str | None
) -> str:
    subject = wording.plan_title(run.plan) if run.plan else name or "fleetdeploy"
    details = [error.cause for error in run.errors]
    if run.plan and run.plan.changes_something:
        details.append(f"planned: {wording.work(run.plan.targets)}")
    details += [f"{listed(f['targets'], 3)} {f['state']}: {f['message']}" for f in failures]
    details += [f"{listed(ids, 3)}: {note}" for note, ids in notes]
    drift = grouping.group_remaining_drift(run.outcomes())
    details += [f"{listed(ids, 3)} drifted: {line}" for line, ids in drift]
    lines = [f"{subject}: {headline(run)}", *(f"• {line}" for line in details[:_MOST_LINES])]
    if len(details) > _MOST_LINES:
        lines.append(f"• and {len(details) - _MOST_LINES} more")
    if signature := wording.signature(run.author):
        lines.append(f"Started {signature}")
    # Slack reads <...> as a link or a mention.
    return "\n".join(html.escape(one_line(line)[:_LONGEST_LINE], quote=False) for line in lines)
