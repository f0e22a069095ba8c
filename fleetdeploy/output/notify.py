"""Tells webhooks how a run ended. A webhook's URL is a credential, so no message holds it."""

import html
from collections.abc import AsyncIterable, Callable, Sequence

import anyio

from fleetdeploy.model.events import Event, RunFinished
from fleetdeploy.model.fleet import Webhook
from fleetdeploy.model.objects import Json
from fleetdeploy.model.outcome import ExitCode
from fleetdeploy.output.document import FORMAT_VERSION
from fleetdeploy.output.layout import one_line
from fleetdeploy.output.plan import plan_title
from fleetdeploy.output.record import RunRecord
from fleetdeploy.output.summary import headline, troubles
from fleetdeploy.rules.text import listed

DEADLINE_SECONDS = 5.0

_RESULTS: dict[ExitCode | None, str] = {ExitCode.OK: "succeeded", ExitCode.DEFERRED: "deferred"}
_MOST_LINES = 8
_LONGEST_LINE = 400


async def send(
    events: AsyncIterable[Sequence[Event]],
    webhooks: Callable[[], Sequence[Webhook]],
    warn: Callable[[str], None],
) -> None:
    """`webhooks` is asked when the run ends, as the inventory is read after the stream starts."""
    record = RunRecord()
    told = None
    async for batch in events:
        for event in batch:
            record.add(event)
            if not isinstance(event, RunFinished) or record.command in ("plan", "status"):
                continue
            # After a retry from the final screen, a run finishes again.
            ending = record.exit_code, dict(record.outcomes)
            if ending != told and not record.unconfirmed:
                told = ending
                await _tell(webhooks(), record, warn)


async def _tell(
    webhooks: Sequence[Webhook], record: RunRecord, warn: Callable[[str], None]
) -> None:
    result = _RESULTS.get(record.exit_code, "failed")

    async def tell_one(number: int, url: str) -> None:
        if problem := await _post(url, _body(record, result)):
            warn(f"webhook {number} in `notify` was not delivered: {problem}")

    async with anyio.create_task_group() as tasks:
        for number, webhook in enumerate(webhooks, 1):
            if result in webhook.when:
                tasks.start_soon(tell_one, number, webhook.url)


async def _post(url: str, body: Json) -> str | None:
    """What went wrong, in our own words: the client's messages quote the URL."""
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


def _body(record: RunRecord, result: str) -> Json:
    failures = [
        {
            "state": group[0].state.value,
            "reason": failure.reason.value,
            "message": failure.message,
            "hint": failure.hint,
            "targets": [outcome.target for outcome in group],
        }
        for group in troubles(record)
        if (failure := group[0].failure)
    ]
    return {
        "text": _text(record, failures),
        "formatVersion": FORMAT_VERSION,
        "run": record.started.run if record.started else None,
        "command": record.command,
        "name": record.plan.name if record.plan else None,
        "chart": record.plan.chart if record.plan else None,
        "result": result,
        "exitCode": record.exit_code,
        "counts": {state.value: count for state, count in record.counts().items()},
        "failures": failures,
        "errors": [error.cause for error in record.errors],
    }


def _text(record: RunRecord, failures: Sequence[Json]) -> str:
    subject = plan_title(record.plan) if record.plan else "fleetdeploy"
    details = [error.cause for error in record.errors]
    details += [f"{listed(f['targets'], 3)} {f['state']}: {f['message']}" for f in failures]
    lines = [f"{subject}: {headline(record)}", *(f"• {line}" for line in details[:_MOST_LINES])]
    if len(details) > _MOST_LINES:
        lines.append(f"• and {len(details) - _MOST_LINES} more")
    # Slack reads <...> as a link or a mention.
    return "\n".join(html.escape(one_line(line)[:_LONGEST_LINE], quote=False) for line in lines)
