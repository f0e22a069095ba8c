"""Says what the names of operators' conditions, reasons and phases usually mean."""

import re
from itertools import pairwise

from fleetdeploy.health.states import Health


def _set(text: str) -> frozenset[str]:
    return frozenset(text.split())


GOOD = _set("""
    accepted active admitted applied approved attached available bound complete completed compliant
    configured connected created deployed done enforced established expected finished found green
    healthy initialized installed issued launched live ok online operational passed programmed
    propagated provisioned published reachable ready reconciled registered resolved running
    satisfied scheduled serving stable started succeed succeeded success successful successfully
    supported sync synced synchronized updated valid validated verified
""")
TERMINAL = _set("aborted fatal terminal unrecoverable")
BAD = TERMINAL | _set("""
    backoff blocked broken canceled cancelled conflict conflicted conflicting corrupt corrupted
    crash crashed crashing critical dead degraded denied disconnected down err error errored errors
    exceeded exception exhausted expired fail failed failing failure failures fault faulted faulty
    forbidden inadmissible incompatible inconclusive insufficient invalid irreconcilable lost
    misconfigured mismatch missing offline orphan orphaned problem red refused rejected stalled
    stuck timedout timeout
""")
_BAD_PHRASES = (["no", "quorum"], ["rolled", "back"], ["split", "brain"])
BUSY = _set("""
    incomplete init outdated partial partially progress queued requested stale submitted uncertain
    unknown wait warn warning yellow
""")
# These words mean that something is switched off on purpose.
INTENDED = _set("""
    deprecated disabled hibernated hibernating hibernation idle paused skipped standby stopped
    suspend suspended
""")
# These end in `ing`, but describe a steady state and not work in progress.
_STEADY = _set("""
    accepting alerting archiving autoscaling backing billing binding caching existing healing
    leading listening logging mapping messaging mirroring monitoring networking nothing operating
    peering receiving replicating routing running serving sharding streaming tracing watching
""")
_AWAITING = _set("awaiting pending waiting")
_NEEDED = _set("applicable enabled needed required")
_NEGATIONS = _set("no non not out without")
_WORD = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+")
# One word, such as `NotReady`, which may be spelled `Not Ready` or followed by a colon and a cause.
_NAME = re.compile(r"\s*((?:not |in )?[^\s:]+)\s*(?::|$)", re.IGNORECASE)
_STATES_A_FAILURE = re.compile(r"\s*(failed to|unable to|cannot|could not|error,) ", re.IGNORECASE)


def words(text: object) -> list[str]:
    """Split a name into its parts, which are the same for `DNSNotReady` and `dns_not-ready`."""
    return [word.lower() for word in _WORD.findall(text)] if isinstance(text, str) else []


def meaning(text: object) -> Health | None:
    """Say what a phase, a reason or a true condition's type means, or None if it does not tell."""
    found = _name_in(text)
    negated = not _NEGATIONS.isdisjoint(found)
    if found[-3:] in (["up", "to", "date"], ["out", "of", "date"]):
        return Health.PROGRESSING if negated else Health.READY
    if found[:2] in _BAD_PHRASES:
        return Health.FAILED
    # A name such as `FailureDomainsReady` contains a bad word, but reports no failure.
    if not BAD.isdisjoint(found) and found[-1] not in ("available", "ready"):
        # `CompletedWithoutErrors` denies a failure, and `FailedNotFound` does not.
        denied = any(a in _NEGATIONS and b in BAD for a, b in pairwise(found))
        return None if denied else Health.FAILED
    if intended(text):
        return None
    if any(word.startswith("un") and word[2:] in GOOD | {"schedulable"} for word in found):
        return Health.FAILED
    good = not GOOD.isdisjoint(found)
    if negated:
        return Health.PROGRESSING if good else None
    # In a name such as `ProvisioningSucceeded`, the last word gives the outcome.
    if found and found[-1] in GOOD and BUSY.isdisjoint(found) and found[0] not in _AWAITING:
        return Health.READY
    busy = (word in BUSY or (word.endswith("ing") and word not in _STEADY) for word in found)
    if any(busy) or found == ["new"]:
        return Health.PROGRESSING
    return Health.READY if good else None


def intended(text: object) -> bool:
    """Tell whether a name says that something is off on purpose, or is not needed."""
    found = words(text)
    needless = "not" in found and not _NEEDED.isdisjoint(found)
    return needless or not INTENDED.isdisjoint(found)


def ends_badly(text: object) -> bool:
    """Tell whether a name ends in a failure, as `JobFailed` does and `FailureResolved` does not."""
    return meaning(text) is Health.FAILED and _name_in(text)[-1] in BAD


def terminal(text: object) -> bool:
    """Tell whether a name says that a failure is permanent."""
    return not TERMINAL.isdisjoint(_name_in(text))


def _name_in(text: object) -> list[str]:
    """Split a name into words. A sentence is no reliable sign, unless it starts with a failure."""
    if not isinstance(text, str):
        return []
    if _STATES_A_FAILURE.match(text):
        return ["failed"]
    name = _NAME.match(text)
    return words(name[1]) if name else []
