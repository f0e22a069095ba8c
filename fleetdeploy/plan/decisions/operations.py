"""Lists the steps of an install, an upgrade, a rollback, an uninstall or a test."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from datetime import datetime, timedelta

from fleetdeploy.health.hook_progress import is_persistent
from fleetdeploy.model.objects import Manifest, ObjectRef
from fleetdeploy.model.release import TEST, Contents, Revision, Stored
from fleetdeploy.ownership import adoption, deletions
from fleetdeploy.plan.decisions.observed import Observed
from fleetdeploy.release import revisions, steps
from fleetdeploy.release.steps import Operation, Step, Verb

# Kubernetes timestamps have whole seconds.
_TIMESTAMP_PRECISION = timedelta(seconds=1)


def install(
    observed: Observed, new: Contents, *, server_side: bool, after_ready: bool = False
) -> Operation:
    """List the steps of an install.

    The steps also delete what a failed install has left behind, except for the objects that undoing
    that install would spare.
    """
    operation = _operation(
        "install",
        _write_steps("install", observed, new, after_ready=after_ready),
        observed,
        new,
        server_side=server_side,
        older_until=_moment_before_install(observed),
        undone=observed.history,
    )
    return operation.without(observed.kept_hooks, Verb.RUN_HOOKS)


def upgrade(observed: Observed, new: Contents, *, after_ready: bool = False) -> Operation:
    """List the steps of an upgrade, which uses server-side apply if the last revision did."""
    listed = _write_steps("upgrade", observed, new, after_ready=after_ready)
    return _operation("upgrade", listed, observed, new, server_side=observed.last.server_side)


def rollback(observed: Observed, goal: Stored) -> Operation:
    """List the steps of a rollback, which uses server-side apply if the goal revision did."""
    later = [revision for revision in observed.history if revision.number > goal.revision.number]
    adopted = adoption.recorded(observed.record, later)
    hooks = (hook for hook in _overwritten_hooks(observed, goal) if hook.ref not in adopted)
    restoring = steps.single(Verb.RESTORE_HOOKS, hooks)
    return _operation(
        "rollback",
        (*restoring, *_write_steps("rollback", observed, goal.contents)),
        observed,
        goal.contents,
        server_side=goal.server_side,
        older_until=_moment_before(later, observed),
        undone=later,
    )


def uninstall(observed: Observed, *, undo: bool) -> Operation:
    """List the steps of an uninstall. With `undo`, objects that the install adopted are spared."""
    last = observed.last
    status, contents = last.revision.status, last.contents
    listed: list[Step] = []
    if status not in ("uninstalling", "uninstalled") or last.uninstall_refused:
        listed += steps.running_hooks(contents, "pre-delete")
    listed += steps.deleting(m for m in observed.standing(last) if m.ref not in contents.retained)
    if status != "uninstalled":
        listed += steps.running_hooks(contents, "post-delete")
    return _operation(
        "delete",
        listed,
        observed,
        Contents(),
        server_side=last.server_side,
        older_until=_moment_before_install(observed) if undo else None,
        undone=observed.history if undo else (),
    )


def test(contents: Contents, *, server_side: bool) -> Operation:
    """List the steps that run a chart's tests."""
    return Operation(TEST, tuple(steps.running_hooks(contents, TEST)), server_side=server_side)


def _write_steps(
    name: str, observed: Observed, new: Contents, *, after_ready: bool = False
) -> Iterator[Step]:
    yield from steps.single(Verb.CREATE_CRDS, new.crds)
    yield from steps.single(Verb.SHARE, new.shared)
    yield from steps.running_hooks(new, f"pre-{name}")
    yield from steps.applying(new.objects)
    standing = observed.standing(observed.current)
    yield from steps.deleting(deletions.leaving(standing, (*new.objects, *new.shared)))
    post_hooks = list(steps.running_hooks(new, f"post-{name}"))
    if post_hooks and after_ready:
        yield from steps.single(Verb.AWAIT_READY, new.objects)
    yield from post_hooks


def _operation(
    name: str,
    listed: Iterable[Step],
    observed: Observed,
    after: Contents,
    *,
    server_side: bool,
    older_until: datetime | None = None,
    undone: Sequence[Revision] = (),
) -> Operation:
    standing = [
        observed.stored[revision.number] for revision in revisions.standing(observed.history)
    ]
    before: dict[ObjectRef, list[Manifest]] = defaultdict(list)
    for stored in standing:
        for manifest in stored.contents.objects:
            before[manifest.ref].append(manifest)
    hooks = [m for stored in standing for m in stored.contents.hooks if m.ref not in before]
    # An object that only failed revisions list may never have been written.
    proven = {m.ref for s in standing if s.revision.status != "failed" for m in s.contents.objects}
    unproven = before.keys() - proven
    for hook in hooks:
        before[hook.ref].append(hook)
    client_side = (stored for stored in standing if not stored.server_side)
    return Operation(
        name,
        tuple(listed),
        after,
        server_side=server_side,
        before=dict(before),
        taken={m.ref for stored in client_side for m in stored.contents.objects},
        unproven=unproven,
        is_undo=bool(undone) and name != "install",
        older_until=older_until,
        adopted=adoption.recorded(observed.record, undone),
    )


def _overwritten_hooks(observed: Observed, goal: Stored) -> Iterator[Manifest]:
    """Yield the goal's persistent hook objects that a later revision gave other content."""
    later: list[Manifest] = []
    for revision in revisions.standing(observed.history):
        contents = observed.stored[revision.number].contents
        later += (*contents.objects, *contents.hooks_around("upgrade"))
    ran = goal.contents.hooks_around("upgrade")
    if revisions.is_an_install(goal.revision):
        ran += tuple(deletions.leaving(goal.contents.hooks_around("install"), ran))
    for hook in deletions.leaving(ran, goal.contents.hooks_around("rollback")):
        overwritten = any(m.ref == hook.ref and m.body != hook.body for m in later)
        if overwritten and is_persistent(hook):
            yield hook


def _moment_before_install(observed: Observed) -> datetime | None:
    """Return the moment up to which an object counts as older than the install.

    While Helm keeps revision 1, its date also shows which objects a later upgrade adopted, if they
    existed before the install.
    """
    first = _moment_before(
        [revision for revision in observed.history if revision.number == 1], observed
    )
    if adoption.recorded(observed.record, observed.history):
        return first  # The record names what was taken over, which is more exact than a date.
    return max(filter(None, (first, adoption.adopted_until(observed.history))), default=None)


def _moment_before(later: Sequence[Revision], observed: Observed) -> datetime | None:
    """Return the last moment before these revisions could have made any object.

    A revision is stored before its objects are created, so its creation time normally gives that
    moment. A restore from backup, however, recreates everything in any order. The deployment date
    inside Helm's record is then earlier, and using it keeps restored objects from counting as older
    than the change. Adopted objects are still known from the target's record.
    """
    if not later:
        return None
    return min(filter(None, (later[0].created, observed.last.deployed))) - _TIMESTAMP_PRECISION
