exits: [0, 1, 2, 3, 4, 5, 130, 143]
states: [planned, deployed, unchanged, removed, failed, rolled-back, blocked, skipped, deferred, unknown]
actions: [install, upgrade, repair, rollback, uninstall, none]
reasons: [Conflict, Unreachable, Unauthorized, Forbidden, RenderFailed, NamespaceMissing, NamespaceTerminating,
  ApiNotServed, ReleaseTooLarge, ImmutableField, Rejected, AdoptionRequired, DataLoss, ReleasePending,
  ReleaseUnreadable, JobRunning, FailedBefore, ChangedSince, RevisionGone, Locked, LockLost, HelmFailed,
  HookRunning, HookFailed, HookDeadlock, CleanupFailed, ApiError, Timeout, Interrupted, InternalError,
  Progressing, Missing, Terminating, ImagePullBackOff, InvalidImageName, CrashLoopBackOff, OOMKilled,
  Unschedulable, MissingConfig, ProbeFailing, QuotaExceeded, PodRefused, PodFailed, ClaimUnbound, NoAddress,
  JobFailed, NotReady, NotStarted, FailureBudgetSpent, WindowClosed, Frozen, AwaitingApproval, EarlierWaveWaiting,
  ShardSilent, NotInstalled]
