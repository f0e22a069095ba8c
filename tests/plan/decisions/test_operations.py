from dataclasses import replace
from datetime import UTC, datetime, timedelta

import pytest

from fleetdeploy.model.objects import Hook
from fleetdeploy.model.release import Contents, Revision, Stored
from fleetdeploy.plan.decisions import operations
from fleetdeploy.plan.decisions.observed import Observed
from tests.support.workloads import job, manifest, thing, workload


def at(second):
    return datetime(2027, 1, 1, tzinfo=UTC) + timedelta(seconds=second)


def upgraded(deployed):
    """Revision 1 was stored at second 10, and revision 2 at second 20."""
    history = (Revision(1, "superseded", "a", at(10)), Revision(2, "deployed", "b", at(20)))
    stored = {r.number: Stored(r, "web", "1", "", {}, Contents(), False, deployed) for r in history}
    return Observed(at(30), history, stored)


@pytest.mark.parametrize(
    ("deployed", "until"), [(20, 19), (25, 19), (-100, -101)], ids=["plain", "skewed", "restored"]
)
def test_a_rollback_leaves_what_is_older_than_the_revisions_that_it_undoes(deployed, until):
    observed = upgraded(at(deployed))
    assert operations.rollback(observed, observed.stored[1]).older_until == at(until)


@pytest.mark.parametrize(("undo", "until"), [(True, at(9)), (False, None)])
def test_only_the_undo_of_an_install_leaves_what_is_older_than_it(undo, until):
    assert operations.uninstall(upgraded(at(20)), undo=undo).older_until == until


def config(name="settings", **data):
    return manifest(thing("v1", "ConfigMap", name, data=data))


def as_hook(found, *events, policy="before-hook-creation", weight=0):
    hook = Hook(frozenset(events), frozenset([policy]), (weight, found.ref.name))
    return replace(found, hook=hook)


def having(*revisions):
    """Each revision is its status and its contents."""
    history = tuple(Revision(n, r[0], f"uid-{n}", at(n)) for n, r in enumerate(revisions, 1))
    stored = {r.number: Stored(r, "web", "1", "", {}, revisions[r.number - 1][1]) for r in history}
    return Observed(at(30), history, stored)


def told(operation):
    return [
        f"{step.event or step.verb.name.lower()} {' '.join(m.ref.name for m in step.manifests)}"
        for step in operation.steps
    ]


WEB, WIDGET = manifest(workload()), manifest(thing("a.example/v1", "Widget", "widget"))
SECRET = manifest(thing("v1", "Secret", "key"))


def test_an_upgrade_keeps_helms_order_and_writes_together_what_it_can():
    hooks = (
        as_hook(manifest(job("b")), "pre-upgrade"),
        as_hook(manifest(job("a")), "pre-upgrade", "post-upgrade"),
        as_hook(manifest(job("z")), "pre-upgrade", weight=-1),
        as_hook(manifest(job("first")), "pre-install"),
    )
    observed = having(("deployed", Contents((config("old"), WEB))), ("failed", Contents((WIDGET,))))
    new = Contents((SECRET, config(), WEB), hooks)
    assert told(operations.upgrade(observed, new, after_ready=True)) == [
        "pre-upgrade z a b",
        "apply settings",
        "apply key",
        "apply web",
        "delete widget",
        "delete old",
        "await_ready key settings web",
        "post-upgrade a",
    ]


@pytest.mark.parametrize(
    ("status", "refused", "first"),
    [
        ("deployed", False, ["pre-delete a"]),
        ("uninstalling", True, ["pre-delete a"]),
        ("uninstalling", False, []),
    ],
)
def test_an_uninstall_takes_resources_before_their_operator(status, refused, first):
    hook = as_hook(manifest(job("a")), "pre-delete")
    observed = having((status, Contents((config(), WEB, WIDGET), (hook,))))
    observed = replace(observed, stored={1: replace(observed.last, uninstall_refused=refused)})
    steps = told(operations.uninstall(observed, undo=False))
    assert steps == [*first, "delete widget", "delete web", "delete settings"]


@pytest.mark.parametrize(
    ("events", "policy", "later", "restored"),
    [
        (("pre-install", "pre-upgrade"), "before-hook-creation", "bad", True),
        (("pre-install", "pre-upgrade"), "before-hook-creation", "good", False),
        (("pre-install", "pre-upgrade"), "hook-succeeded", "bad", False),
        (("pre-install",), "before-hook-creation", "bad", False),
    ],
)
def test_a_rollback_restores_the_lasting_hooks_that_were_overwritten(
    events, policy, later, restored
):
    def contents(mode):
        return Contents(hooks=(as_hook(config(mode=mode), *events, policy=policy),))

    observed = having(("superseded", contents("good")), ("deployed", contents(later)))
    steps = told(operations.rollback(observed, observed.stored[1]))
    assert steps == (["restore_hooks settings"] if restored else [])
