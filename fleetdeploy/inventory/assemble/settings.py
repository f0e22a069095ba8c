"""Builds the settings that hold for the whole run. Problems go to the report."""

from collections.abc import Iterator, Sequence

from fleetdeploy.inventory.parse.errors import ProblemError, Report, suggest
from fleetdeploy.inventory.parse.names import parse_url
from fleetdeploy.inventory.resolve.resolver import Resolver
from fleetdeploy.inventory.resolve.scope import Scope
from fleetdeploy.inventory.schema.spec import InventorySpec, RolloutSpec, WaveSpec
from fleetdeploy.model.fleet import Webhook
from fleetdeploy.model.rollout import Rollout, Wave


def rollout(spec: RolloutSpec, report: Report) -> Rollout:
    """Return the rollout's settings, with waves that have no checks yet."""
    return Rollout(
        parallel=spec.parallel,
        per_cluster=spec.per_cluster,
        grace=spec.grace,
        on_blocked=spec.on_blocked,
        max_failures=spec.max_failures,
        waves=tuple(_waves(spec.waves, report)),
        shard_timeout=spec.shard_timeout,
        outage_timeout=spec.outage_timeout,
    )


def webhooks(top: InventorySpec, resolver: Resolver) -> Iterator[Webhook]:
    """Yield the webhooks, and mask their addresses."""
    scope = Scope([top], {}, effort=resolver.demand.webhooks)
    for spec in top.notify:
        with resolver.report.catching():
            url = resolver.credential(spec.url, scope).strip()
            parse_url(url, "the webhook's `url`", spec.url.line)
            resolver.secrets.add(url)
            yield Webhook(url, frozenset(spec.when))


def _waves(specs: Sequence[WaveSpec], report: Report) -> Iterator[Wave]:
    lines: dict[str, int] = {}
    for spec in specs:
        if spec.name in lines:
            hint = f"The other is on line {lines[spec.name]}. Rename one."
            report.add(ProblemError(f"two waves are named `{spec.name}`", hint), spec.line)
        if spec is not specs[-1] and not spec.gives("selector", "size"):
            cause = f"the wave `{spec.name}` takes every target, and leaves none for later waves"
            report.add(ProblemError(cause, "Give it a `selector` or a `size`."), spec.line)
        if spec.requires and not (spec.requires in lines or spec.requires in report.unread_keys):
            report.add(_not_earlier(spec, specs, list(lines)), spec.line)
        lines[spec.name] = spec.line
        yield Wave(
            spec.name, spec.selector, spec.size, spec.soak, spec.approve, requires=spec.requires
        )


def _not_earlier(spec: WaveSpec, specs: Sequence[WaveSpec], earlier: Sequence[str]) -> ProblemError:
    name, hint = str(spec.requires), "Name a wave that comes before it."
    if name == spec.name:
        return ProblemError(f"the wave `{name}` requires itself", hint)
    if any(other.name == name for other in specs):
        return ProblemError(f"the wave `{spec.name}` requires `{name}`, which comes later", hint)
    return ProblemError(f"there is no wave `{name}`", suggest(name, earlier, hint))
