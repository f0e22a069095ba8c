"""Decides which of the other shards' reports belong to this attempt, and what they mean for it.

A report counts if it has the same inputs and our run id. Shards that are started by hand have
different run ids, so a report with the same inputs also counts if it changes while we watch, or if
it is recent and of our round. The round is a number that rises each time a shard starts. It keeps
the reports of an earlier attempt from opening a wave or halting a retry.
"""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import asdict, replace
from datetime import datetime, timedelta
from itertools import count
from typing import Literal

from pydantic import AwareDatetime, BaseModel, ConfigDict
from pydantic.alias_generators import to_camel

from fleetdeploy.model.errors import Failure
from fleetdeploy.model.outcome import State
from fleetdeploy.model.reasons import Reason
from fleetdeploy.model.rollout import Shard
from fleetdeploy.model.text import duration
from fleetdeploy.rollout.pacing import Elsewhere, Ending, Evidence, NotStarted, Standing

_ALL_AGAIN = "Look at that shard's output, then run all shards again."
_ENDED = {"stopped": "was stopped", "withdrawn": "withdrew"}
_LONGEST_TEXT = 500
_SEVERITY = {None: 0, State.DEFERRED: 1, State.SKIPPED: 2}


class Report(BaseModel):
    """One shard's standing, as it is stored. Its size does not depend on the fleet's."""

    model_config = ConfigDict(
        frozen=True, alias_generator=to_camel, populate_by_name=True, defer_build=True
    )

    format_version: Literal[1] = 1
    run: str
    inputs: str
    shard: int
    shards: int
    round: int
    serial: int
    written: AwareDatetime
    """It is stored by the clock of its cluster, and converted to ours when it is read."""
    wave: str | None
    failures: int
    ending: Ending | None
    why: str
    halt: str = ""
    evidence: tuple[Evidence, ...] = ()


class Ledger:
    """Makes one shard's reports, and keeps what it knows of the other shards."""

    def __init__(
        self,
        shard: Shard,
        run: str,
        inputs: str,
        waves: Sequence[str],
        first_waves: Mapping[int, str],
        timeout: float,
    ) -> None:
        """Start with no report from any other shard.

        `first_waves` maps each other shard that has targets to the first wave in which it has one.
        """
        self.round = 0
        self._shard = shard
        self._run = run
        self._inputs = inputs
        self._waves = list(waves)
        self._first_waves = dict(sorted(first_waves.items()))
        self._timeout = timedelta(seconds=timeout)
        self._serials = count()
        self._first_seen: dict[str, object] = {}
        self._counted: dict[int, Report] = {}
        self._why_unheard: dict[int, str] = {}

    def join(self, found: Collection[Report], now: datetime) -> None:
        """Choose our round, from the reports that all shards had stored when this shard started."""
        self._joined = now
        our_last = max((r.round for r in found if r.shard == self._shard.index), default=0)
        latest = max((report.round for report in found), default=0)
        recent = [report.round for report in found if self._is_recent_attempt(report)]
        # Join a round that others have begun without us, or else begin the next.
        self.round = max((number for number in recent if number > our_last), default=latest + 1)

    def report(self, standing: Standing, now: datetime) -> Report:
        """Return our next report."""
        return Report(
            run=self._run,
            inputs=self._inputs,
            shard=self._shard.index,
            shards=self._shard.count,
            round=self.round,
            serial=next(self._serials),
            written=now,
            **asdict(replace(standing, why=standing.why[:_LONGEST_TEXT])),
        )

    def see(self, peer: int, cluster: str, report: Report | None) -> None:
        """Take in a cluster's copy of a peer's report, and count it if it is of this attempt."""
        version = report and (report.run, report.round, report.serial)
        changed = self._first_seen.setdefault(cluster, version) != version
        self._why_unheard.pop(peer, None)
        if not report:
            return
        of_our_round = report.round >= self.round and self._is_recent_attempt(report)
        if (report.shard, report.shards) != (peer, self._shard.count):
            its_shard = f"{report.shard}/{report.shards}"
            self._why_unheard[peer] = f"{cluster} has a report of shard {its_shard}"
        elif report.inputs != self._inputs:
            self._why_unheard[peer] = "its last report is about another chart, values or selection"
        elif report.run == self._run or changed or of_our_round:
            # One cluster's copy can lag behind another's.
            known = self._counted.get(peer, report)
            self._counted[peer] = max(known, report, key=lambda copy: (copy.round, copy.serial))
        else:
            self._why_unheard[peer] = f"its last report is from an earlier attempt, {report.run}"

    def miss(self, peer: int, why: str) -> None:
        """Note why a peer's report could not be read."""
        self._why_unheard[peer] = why

    def elsewhere(self, now: datetime) -> Elsewhere:
        """Sum up what the other shards' reports mean for this shard."""
        not_started_by_wave: dict[str, NotStarted] = {}
        halt = None
        for peer, first in self._first_waves.items():
            report = self._counted.get(peer)
            if report and report.ending in ("stopped", "withdrawn"):
                halt = halt or _gave_up(report, report.ending, report.why)
            if report and report.halt:
                halt = halt or _gave_up(report, "halted", report.halt)
            if report and report.wave is None:
                continue
            wave = report.wave if report and report.wave in self._waves else first
            not_started = self._not_started(peer, wave, now)
            for later in self._waves[self._waves.index(wave) + 1 :]:
                known = not_started_by_wave.get(later)
                if known is None or _SEVERITY[not_started.state] > _SEVERITY[known.state]:
                    not_started_by_wave[later] = not_started
        failures = sum(report.failures for report in self._counted.values())
        return Elsewhere(failures, not_started_by_wave, halt, self._evidence_by_wave())

    def _evidence_by_wave(self) -> dict[str, list[Evidence]]:
        evidence = [found for report in self._counted.values() for found in report.evidence]
        by_wave = {
            wave: [found for found in evidence if found.wave in self._waves[:position]]
            for position, wave in enumerate(self._waves)
        }
        return {wave: earlier for wave, earlier in by_wave.items() if earlier}

    def _is_recent_attempt(self, report: Report) -> bool:
        """Tell whether a report from before this shard started can belong to the same attempt."""
        # A shard that ended with no failure may only have timed out while it waited for us.
        only_waited = report.ending in ("stopped", "halted") and not report.failures
        recent = self._joined - report.written <= self._timeout
        return report.inputs == self._inputs and recent and not only_waited

    def _not_started(self, peer: int, wave: str, now: datetime) -> NotStarted:
        name = f"shard {peer}/{self._shard.count}"
        known = self._counted.get(peer)
        if known and known.ending == "deferred":
            message = f"{name} is deferred, and {known.why}"
            return NotStarted(Failure(Reason.EARLIER_WAVE, message, _ALL_AGAIN), State.DEFERRED)
        if known and known.ending:
            return NotStarted(_gave_up(known, known.ending, known.why), State.SKIPPED)
        heard = max(self._joined, known.written) if known else self._joined
        if now - heard < self._timeout:
            message = f"waits for {name} to finish wave {wave}"
            return NotStarted(Failure(Reason.EARLIER_WAVE, message))
        cause = f": {self._why_unheard[peer]}" if peer in self._why_unheard else ""
        message = f"{name} gave no sign of life for {duration(self._timeout.total_seconds())}"
        hint = "Start every shard, with the same inventory and selection."
        return NotStarted(Failure(Reason.SHARD_SILENT, message + cause, hint), State.SKIPPED)


def _gave_up(report: Report, ending: Ending, why: str) -> Failure:
    message = f"shard {report.shard}/{report.shards} {_ENDED.get(ending, 'halted')}"
    return Failure(Reason.NOT_STARTED, f"{message}: {why}" if why else message, _ALL_AGAIN)
