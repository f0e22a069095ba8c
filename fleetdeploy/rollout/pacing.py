"""The scheduler's settings, the signals that it takes in, and the effects that it asks for."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from fleetdeploy.history.proof import Proof
from fleetdeploy.model.errors import Failure
from fleetdeploy.model.events import Event
from fleetdeploy.model.operator_commands import Command
from fleetdeploy.model.outcome import Outcome, State
from fleetdeploy.model.rollout import CheckPlan, CheckReading
from fleetdeploy.rollout.windows import Timetable


@dataclass(frozen=True, slots=True)
class Pacing:
    """The limits, windows and approvals that a rollout keeps to."""

    parallel: int
    per_cluster: int
    max_failures: int | None
    """The failure budget of all shards together. None means that there is no limit."""
    timetable: Timetable = field(default_factory=Timetable)
    approved: frozenset[str] = frozenset()
    interactive: bool = False
    """Whether an operator is present. The run then waits for approvals and windows."""
    needs_proof: bool = True
    """Whether changes wait for proof from the earlier waves. An undo does not."""


@dataclass(frozen=True, slots=True)
class NotStarted:
    """Why targets do not start."""

    why: Failure
    state: State | None = None
    """The targets' final state, or None while they may still start."""

    @property
    def is_final(self) -> bool:
        """Whether the targets will not start in this run."""
        return self.state is not None


Ending = Literal["finished", "deferred", "halted", "stopped", "withdrawn"]


class Evidence(NamedTuple):
    """Whether one release has succeeded in a finished wave, as far as one shard knows."""

    wave: str
    key: str | None
    """The release's key in a stack."""
    proven: bool
    """Whether any of its targets is healthy, and has passed the wave's soak and checks."""


@dataclass(frozen=True, slots=True)
class Standing:
    """One shard's progress, as it reports it to the other shards."""

    wave: str | None
    """The first of its waves that it has not finished, soak and checks included."""
    failures: int = 0
    ending: Ending | None = None
    why: str = ""
    halt: str = ""
    """Why a check halts the whole rollout."""
    evidence: tuple[Evidence, ...] = ()


@dataclass(frozen=True, slots=True)
class Elsewhere:
    """The other shards' combined progress, and how it restricts this shard."""

    failures: int = 0
    not_started_by_wave: Mapping[str, NotStarted] = field(default_factory=dict)
    """The waves that may not open yet."""
    halt: Failure | None = None
    """Why no further change may start, even in a wave that is open."""
    evidence_by_wave: Mapping[str, Sequence[Evidence]] = field(default_factory=dict)
    """For each wave, the other shards' evidence from the waves before it."""


@dataclass(frozen=True, slots=True)
class Finished:
    """A signal that the work on a target has ended."""

    outcome: Outcome
    passed: Proof = field(default_factory=Proof)
    """The soak and the checks that the target's current revision has already passed."""
    failed_check: bool = False
    """The target was not tried again, as the same inputs have failed a check."""


@dataclass(frozen=True, slots=True)
class SoakFailed:
    """A signal that a target has gone bad during its wave's soak."""

    target: str
    failure: Failure


@dataclass(frozen=True, slots=True)
class SoakSeen:
    """A signal of how much of the soak has really been watched."""

    seconds: float
    """For how long every soaking target has been watched, with its cluster in contact."""


@dataclass(frozen=True, slots=True)
class Checked:
    """A signal that one run of a check has ended."""

    run: "RunCheck"
    reading: CheckReading


@dataclass(frozen=True, slots=True)
class ProofRecorded:
    """A signal that a wave's pass has been written to its targets' records."""


@dataclass(frozen=True, slots=True)
class Looked:
    """A signal that a second look at the successful targets has ended."""

    doubted: tuple[Outcome, ...] = ()
    """The outcomes of the targets that were not healthy. A success means that it recovered."""


@dataclass(frozen=True, slots=True)
class Interrupted:
    """All work has been cancelled, and nothing in flight will report back."""


Signal = (
    Command
    | Finished
    | SoakFailed
    | SoakSeen
    | Checked
    | ProofRecorded
    | Looked
    | Elsewhere
    | Interrupted
)


@dataclass(frozen=True, slots=True)
class Drive:
    """A request to do a target's work. It is answered by `Finished`."""

    target: str


@dataclass(frozen=True, slots=True)
class Remediate:
    """A request to deal with a failed soak or check. It is answered by `Finished`."""

    target: str
    failure: Failure


@dataclass(frozen=True, slots=True)
class WatchSoak:
    """A request to watch targets until `EndSoakWatch`. Each that goes bad gets a `SoakFailed`."""

    targets: tuple[str, ...]


@dataclass(frozen=True, slots=True)
class EndSoakWatch:
    """A request to stop watching the soaking targets."""


@dataclass(frozen=True, slots=True, eq=False)
class RunCheck:
    """A request to run a check once.

    Answered by `Checked`, unless `CancelChecks` follows. No two runs are equal.
    """

    check: CheckPlan
    judged: tuple[str, ...]
    """The check's targets that are healthy, and have yet to pass it."""


@dataclass(frozen=True, slots=True)
class CancelChecks:
    """A request to cancel every check that is running."""


@dataclass(frozen=True, slots=True)
class RecordProof:
    """A request to record that these targets have passed. It is answered by `ProofRecorded`."""

    targets: tuple[str, ...]


@dataclass(frozen=True, slots=True)
class LookAgain:
    """A request to see that these targets are still healthy. It is answered by `Looked`."""

    targets: tuple[str, ...]


Effect = (
    LookAgain
    | Drive
    | Remediate
    | WatchSoak
    | EndSoakWatch
    | RunCheck
    | CancelChecks
    | RecordProof
    | Event
)
