"""Finds the values that turn a contested object off, and as little else as possible."""

from collections.abc import Iterable

from fleetdeploy.concurrency.tasks import for_each
from fleetdeploy.engine.plan.assessment import Assessment
from fleetdeploy.engine.plan.conflicts.trials import Trials
from fleetdeploy.rules.ownership import fixes
from fleetdeploy.rules.ownership.conflicts import Clash
from fleetdeploy.rules.ownership.fixes import Candidate

_MOST_SWITCHES_TRIED = 24
_SWITCHES_AT_ONCE = 6


async def search(trials: Trials, clash: Clash, assessment: Assessment) -> list[Candidate]:
    desired, key = assessment.deployment, assessment.target.spec.key
    template = next(c.manifest.source for c in clash.claims if c.claimant.id == assessment.id)
    named, others = fixes.switches(desired.chart, desired.values, template)

    async def removes(candidate: Candidate) -> bool:
        return await trials.harm(candidate, clash, assessment) is not None

    singles = [fixes.switching([s], key) for s in (*named, *others)[:_MOST_SWITCHES_TRIED]]
    working: list[Candidate] = []
    for start in range(0, len(singles), _SWITCHES_AT_ONCE):
        batch = singles[start : start + _SWITCHES_AT_ONCE]
        await for_each(batch, lambda candidate: trials.rendered(candidate, assessment))
        working += [candidate for candidate in batch if await removes(candidate)]
        harms = [await trials.harm(candidate, clash, assessment) for candidate in working]
        if any(harm and not harm.stranded for harm in harms):
            break
    if working:
        return working

    # No single one does it: turn off all that the template names, then put back what we can.
    needed = [switch for switch in named if not switch[1]][:_SWITCHES_AT_ONCE]
    if len(needed) < 2 or not await removes(fixes.switching(needed, key)):
        return []
    for switch in list(needed):
        fewer = [each for each in needed if each != switch]
        if len(fewer) > 1 and await removes(fixes.switching(fewer, key)):
            needed = fewer
    return [fixes.switching(needed, key)]


async def narrowest_first(
    trials: Trials, candidates: Iterable[Candidate], clash: Clash, assessment: Assessment
) -> list[Candidate]:
    ordered = sorted(candidates, key=lambda candidate: candidate.summary)
    harms = {c: harm for c in ordered if (harm := await trials.harm(c, clash, assessment))}
    return sorted(harms, key=lambda c: (len(harms[c].stranded), len(harms[c].gone)))
