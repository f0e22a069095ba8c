"""Looks at releases as they are, and decides what each one needs."""

import math
from collections.abc import Collection, Iterable

import anyio

from fleetdeploy.concurrency.tasks import for_each
from fleetdeploy.engine.cluster.context import ClusterContext
from fleetdeploy.engine.fleet import Fleet
from fleetdeploy.engine.plan.render import render
from fleetdeploy.engine.work import Wanted, Work, by_site, each, together
from fleetdeploy.helm.record import files_digest_of
from fleetdeploy.model.errors import FailureError
from fleetdeploy.model.plan import Action
from fleetdeploy.model.release import Contents, Stored
from fleetdeploy.rules.objects.fields import differing, dotted
from fleetdeploy.rules.release import contents, digests, labels, release_state, values
from fleetdeploy.rules.release.contents import changed_fields
from fleetdeploy.rules.text import listed

_FEWEST_READERS = 6


async def load_records(works: list[Work], also: Iterable[ClusterContext] = ()) -> None:
    groups: dict[ClusterContext, list[Work]] = {site: [] for site in also}
    groups |= {group[0].site: group for group in by_site(works)}

    async def load(site: ClusterContext) -> None:
        try:
            if not site.info.failure:
                await site.records.load([work.release for work in groups[site]])
        except FailureError as error:
            for work in groups[site]:
                work.block(error.failure)

    await for_each(groups, load)


async def observe(works: list[Work]) -> None:
    """Reads the releases of one cluster's targets."""
    await together([work for work in works if not work.blocked], _observe)


async def _observe(works: list[Work]) -> None:
    site = works[0].site
    histories = await site.releases.histories([work.release for work in works])

    async def read(work: Work) -> None:
        work.seen_at = anyio.current_time()
        if histories is None:
            work.history = await site.releases.history(work.release)
        else:
            work.history = histories.get(work.release, ())
        serving = release_state.in_service(work.history)
        work.current = await site.releases.read(work.release, serving.number) if serving else None
        if work.current:
            work.strays = await site.releases.strays(work.release, work.history, work.current)

    # A new connection costs more than a read, so a small fleet is quicker over few of them.
    await each(works, read, at_once=max(_FEWEST_READERS, math.isqrt(len(works))))


def decide(fleet: Fleet, work: Work, wanted: Wanted) -> None:
    """By the records alone. A render may yet show that a revision made by others needs nothing."""
    same = bool(work.history) and labels.inputs_of(work.history[-1]) == wanted.fingerprint
    decision = release_state.decide(work.history, same_inputs=same, reapply=fleet.request.reapply)
    work.action, work.why = decision.action, decision.why
    work.chart_version = wanted.inputs.chart.version
    if work.action is Action.NONE:
        work.contents = work.held
    if work.current and work.action is not Action.NONE:
        mask_former_secrets(fleet, work, work.current, fleet.secret_keys(wanted))
        if decision.why == release_state.INPUTS_CHANGED:
            work.why = _what_changed(work.current, wanted)


def mask_former_secrets(
    fleet: Fleet, work: Work, stored: Stored | None, keys: Collection[str] = ()
) -> None:
    if stored:
        fleet.bus.masker.add(
            values.former_secrets(stored.values, {*work.record.secret_keys, *keys})
        )


async def render_wanted(fleet: Fleet, work: Work) -> None:
    rendered = await render(work, fleet.inputs(work.target), work.warnings)
    work.contents = contents.sharing(rendered, fleet.inventory.shared, work.release)


def check_takeover(fleet: Fleet, work: Work, wanted: Wanted) -> None:
    request = fleet.request
    if not request.recover_pending:
        work.block(release_state.foreign_pending(work.history, work.site.kube.now()))
    if work.current is None:
        return
    if not request.adopt:
        work.block(release_state.other_inventory(work.history, fleet.name))
        work.block(release_state.other_chart(work.current, wanted.inputs.chart.name))
        work.block(release_state.lossy_takeover(work.history, work.current.values, wanted.values))
    foreign = not labels.is_ours(work.current.revision) and not work.blocked
    if foreign and (dropped := values.dropped_keys(work.current.values, wanted.values)):
        work.warnings.append(f"values that were set outside the inventory go: {listed(dropped)}")


def may_match(work: Work, wanted: Wanted) -> bool:
    """Whether a revision that plain Helm made could be just what the inventory asks for."""
    current, chart = work.current, wanted.inputs.chart
    return (
        current is not None
        and release_state.state_of(work.history) is release_state.ReleaseState.DEPLOYED
        and labels.inputs_of(current.revision) is None
        and (current.chart_name, current.chart_version) == (chart.name, chart.version)
        and digests.digest(current.values) == digests.digest(wanted.values)
    )


async def keep_if_it_matches(fleet: Fleet, work: Work, wanted: Wanted) -> None:
    """With the render in `work.contents`."""
    if fleet.request.reapply or work.current is None or not may_match(work, wanted):
        return
    first, held = work.contents, work.held
    if changed := changed_fields(held, first):
        # Only what also differs between two renders can be put down to chance.
        await render_wanted(fleet, work)
        if changed - changed_fields(first, work.contents):
            return
    # Hooks may render in one way for an install, and in another for an upgrade.
    same_files = work.current.chart_files == files_digest_of(wanted.inputs.chart)
    hooks = (Contents(objects=side.hooks) for side in (held, first))
    if same_files or not (changed or changed_fields(*hooks)):
        work.action, work.why = Action.NONE, "up to date, though not made by fleetdeploy"
        work.contents = held


async def check_health(works: list[Work]) -> None:
    """For up-to-date targets of one cluster. One that lacks objects needs a repair."""
    verdicts = await works[0].site.health.check({w.id: w.subject(w.held) for w in works})
    for work in works:
        work.verdict = verdict = verdicts[work.id]
        if verdict.missing and work.action is Action.NONE:
            work.action = Action.REPAIR
            work.why = f"missing {listed([str(ref) for ref in verdict.missing], 3)}"


def _what_changed(current: Stored, wanted: Wanted) -> str:
    chart, causes = wanted.inputs.chart, []
    if current.chart_name != chart.name:
        causes.append(f"chart {current.chart_name} -> {chart.name}")
    elif current.chart_version != chart.version:
        causes.append(f"chart {current.chart_version} -> {chart.version}")
    if keys := [dotted(path) for path in differing(current.values, wanted.values)]:
        causes.append(f"values changed: {listed(sorted(keys), 3)}")
    if not labels.is_ours(current.revision):
        causes.append(f"revision {current.revision.number} was not made by fleetdeploy")
    return "; ".join(causes) or "the chart's files or the options changed"
