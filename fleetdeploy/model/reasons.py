"""Reason codes. Scripts match on them, so none is ever renamed or removed."""

from enum import Enum, StrEnum, auto


class Disposition(Enum):
    """What becomes of a change that fails for a reason."""

    UNDO = auto()
    """The change is at fault, so it is undone unless `onFailure` says to keep it."""
    LEAVE = auto()
    """The target fails, but may well be healthy, so the change stays."""
    UNKNOWN = auto()
    """The failure says nothing about the change, which is neither undone nor blamed."""


class Reason(StrEnum):
    """The code that says why a target is blocked, is waited for, or has failed."""

    # Found while planning.
    CONFLICT = "Conflict"
    UNREACHABLE = "Unreachable"
    UNAUTHORIZED = "Unauthorized"
    FORBIDDEN = "Forbidden"
    RENDER_FAILED = "RenderFailed"
    NAMESPACE_MISSING = "NamespaceMissing"
    NAMESPACE_TERMINATING = "NamespaceTerminating"
    API_NOT_SERVED = "ApiNotServed"
    RELEASE_TOO_LARGE = "ReleaseTooLarge"
    IMMUTABLE_FIELD = "ImmutableField"
    REJECTED = "Rejected"
    ADOPTION_REQUIRED = "AdoptionRequired"
    DATA_LOSS = "DataLoss"
    RELEASE_PENDING = "ReleasePending"
    RELEASE_UNREADABLE = "ReleaseUnreadable"
    JOB_RUNNING = "JobRunning"
    FAILED_BEFORE = "FailedBefore"
    CHANGED_SINCE = "ChangedSince"
    REVISION_GONE = "RevisionGone"
    STILL_NEEDED = "StillNeeded"
    REQUIREMENT_UNMET = "RequirementUnmet"
    PLAN_STALE = "PlanStale"
    TOO_MANY_REMOVALS = "TooManyRemovals"

    # Met while applying.
    LOCKED = "Locked"
    LOCK_LOST = "LockLost"
    HELM_FAILED = "HelmFailed"
    HOOK_RUNNING = "HookRunning"
    HOOK_FAILED = "HookFailed"
    HOOK_DEADLOCK = "HookDeadlock"
    TEST_FAILED = "TestFailed"
    DRIFTED = "Drifted"
    CLEANUP_FAILED = "CleanupFailed"
    API_ERROR = "ApiError"
    TIMEOUT = "Timeout"
    INTERRUPTED = "Interrupted"
    MACHINE_LIMIT = "MachineLimit"
    INTERNAL_ERROR = "InternalError"

    # What holds up a workload.
    PROGRESSING = "Progressing"
    MISSING = "Missing"
    TERMINATING = "Terminating"
    IMAGE_PULL = "ImagePullBackOff"
    INVALID_IMAGE = "InvalidImageName"
    CRASH_LOOP = "CrashLoopBackOff"
    OUT_OF_MEMORY = "OOMKilled"
    UNSCHEDULABLE = "Unschedulable"
    MISSING_CONFIG = "MissingConfig"
    PROBE_FAILING = "ProbeFailing"
    QUOTA_EXCEEDED = "QuotaExceeded"
    POD_REFUSED = "PodRefused"
    POD_FAILED = "PodFailed"
    CLAIM_UNBOUND = "ClaimUnbound"
    NO_ADDRESS = "NoAddress"
    JOB_FAILED = "JobFailed"
    NOT_READY = "NotReady"
    LOOKS_UNHEALTHY = "LooksUnhealthy"
    RULE_ERROR = "HealthRuleError"

    # What a wave's checks find.
    CHECK_FAILED = "CheckFailed"
    CHECK_UNKNOWN = "CheckUnknown"

    # Why a target never started.
    NOT_STARTED = "NotStarted"
    DEPENDENCY_FAILED = "DependencyFailed"
    FAILURE_BUDGET = "FailureBudgetSpent"
    WINDOW_CLOSED = "WindowClosed"
    FROZEN = "Frozen"
    AWAITING_APPROVAL = "AwaitingApproval"
    EARLIER_WAVE = "EarlierWaveWaiting"
    WAVE_UNPROVEN = "WaveUnproven"
    SHARD_SILENT = "ShardSilent"

    # What `status` finds.
    NOT_INSTALLED = "NotInstalled"

    @property
    def disposition(self) -> Disposition:
        """What becomes of a change that fails for this reason."""
        return _NOT_UNDONE.get(self, Disposition.UNDO)


_NOT_UNDONE = {
    Reason.DRIFTED: Disposition.LEAVE,
    Reason.LOOKS_UNHEALTHY: Disposition.LEAVE,
    Reason.RULE_ERROR: Disposition.LEAVE,
    Reason.UNREACHABLE: Disposition.UNKNOWN,
    Reason.UNAUTHORIZED: Disposition.UNKNOWN,
    Reason.FORBIDDEN: Disposition.UNKNOWN,
    Reason.NAMESPACE_TERMINATING: Disposition.UNKNOWN,
    Reason.LOCKED: Disposition.UNKNOWN,
    Reason.LOCK_LOST: Disposition.UNKNOWN,
    Reason.API_ERROR: Disposition.UNKNOWN,
    Reason.CHECK_UNKNOWN: Disposition.UNKNOWN,
    Reason.INTERRUPTED: Disposition.UNKNOWN,
    Reason.MACHINE_LIMIT: Disposition.UNKNOWN,
    Reason.INTERNAL_ERROR: Disposition.UNKNOWN,
}

CUT_OFF = (Reason.UNREACHABLE, Reason.UNAUTHORIZED, Reason.LOCK_LOST)
"""The reasons after which we cannot or may not write to a target, not even to its record."""
