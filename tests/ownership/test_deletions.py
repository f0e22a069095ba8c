from datetime import UTC, datetime

import pytest

from fleetdeploy.model.release import Contents
from fleetdeploy.ownership import dependents, sharing
from fleetdeploy.ownership.deletions import LiveAtRemoval, Removal, classify, report_deletions
from fleetdeploy.ownership.dependents import VolumeClaims
from fleetdeploy.release import labels
from tests.support.objects import BLUE, GREEN, config, hook, identified
from tests.support.workloads import claim, thing

KEEP = {"helm.sh/resource-policy": "keep"}
NAMESPACE = thing("v1", "Namespace", "blue")
CRD = thing("apiextensions.k8s.io/v1", "CustomResourceDefinition", "w")
UNREADABLE = object()


def stateful(replicas=1, **policy):
    spec = {
        "volumeClaimTemplates": [{"metadata": {"name": "data"}}],
        "persistentVolumeClaimRetentionPolicy": policy,
    }
    return thing("apps/v1", "StatefulSet", "db", spec={**spec, "replicas": replicas})


def noted(body, **more):
    return {**body, "metadata": {**body["metadata"], **more}}


def fate(removal, manifest, live):
    ref = manifest.ref
    seen = (
        LiveAtRemoval(forbidden={ref})
        if live is UNREADABLE
        else LiveAtRemoval({ref: live} if live else {})
    )
    deletions = classify(removal, seen)
    fates = ("losses", "foreign", "older", "spared", "pruned", "replaced")
    return next((name for name in fates if ref in getattr(deletions, name)), None)


@pytest.mark.parametrize(
    ("body", "live", "uninstall", "expected"),
    [
        (config(), labels.owned(config(), BLUE), False, "pruned"),
        (config(), None, False, None),
        (config(), labels.owned(config(), GREEN), True, "spared"),
        (config(), config(notes={sharing.CLAIMANTS: "{}"}), True, "spared"),
        (config(), config(notes=KEEP), False, "spared"),
        (config(), config(notes=KEEP), True, "spared"),
        (config(), config(notes={"helm.sh/resource-policy": " Keep"}), False, "spared"),
        (config(notes=KEEP), config(), True, "spared"),
        (config(notes=KEEP), config(), False, "pruned"),
        (NAMESPACE, NAMESPACE, True, "spared"),
        (NAMESPACE, UNREADABLE, True, "spared"),
        (CRD, CRD, True, "spared"),
        (claim(), claim(), False, "losses"),
        (claim(), UNREADABLE, True, "losses"),
        (stateful(whenDeleted="Delete"), stateful(), True, "losses"),
        (stateful(whenScaled="Delete"), stateful(), True, "pruned"),
    ],
)
def test_the_fate_of_an_object_that_leaves_a_release(body, live, uninstall, expected):
    manifest = identified(body)
    assert fate(Removal(BLUE, [manifest], uninstall=uninstall), manifest, live) == expected


@pytest.mark.parametrize(
    ("body", "policy", "live", "expected"),
    [
        (config(), "before-hook-creation", config(notes=hook()), "replaced"),
        (config(), "before-hook-creation", None, None),
        (config(), "before-hook-creation", labels.owned(config(), BLUE), "replaced"),
        (config(), "before-hook-creation", labels.owned(config(), GREEN), "foreign"),
        (config(), "before-hook-creation", config(), "foreign"),
        (claim(), "hook-succeeded", noted(claim(), annotations=hook()), "losses"),
        (claim(), "before-hook-creation", UNREADABLE, "losses"),
        (claim(), "never", noted(claim(), annotations=hook()), None),
        (NAMESPACE, "before-hook-creation", noted(NAMESPACE, annotations=hook()), "losses"),
        (CRD, "before-hook-creation", noted(CRD, annotations=hook()), None),
    ],
)
def test_the_fate_of_what_has_a_hooks_name(body, policy, live, expected):
    manifest = identified(noted(body, annotations=hook(policy)))
    assert fate(Removal(BLUE, hooks=[manifest]), manifest, live) == expected


def test_an_object_that_becomes_a_hook_is_spared():
    manifest, after = identified(config()), Contents(hooks=(identified(config(notes=hook())),))
    assert fate(Removal(BLUE, [manifest], after=after), manifest, config()) == "spared"


@pytest.mark.parametrize(
    ("body", "is_a_hook", "stays"),
    [(config(), False, False), (config(), True, True), (claim(), False, True), (CRD, False, True)],
)
def test_an_absent_object_is_not_deleted_if_it_would_be_spared_once_there(body, is_a_hook, stays):
    manifest = identified(body)
    hooks = [identified(noted(body, annotations=hook()))] if is_a_hook else []
    deletions = classify(Removal(BLUE, [manifest], hooks), LiveAtRemoval())
    assert (manifest.ref in deletions.staying) == stays
    assert not list(report_deletions(deletions, allow_data_loss=False))


@pytest.mark.parametrize(
    ("user", "bound", "options", "staying"),
    [
        (stateful(), True, {}, {"Secret"}),
        (stateful(), False, {}, set()),
        (stateful(), True, {"is_undo": True, "allow_data_loss": True}, {"Secret"}),
        (claim(), True, {}, {"Secret", "PersistentVolumeClaim"}),
        (claim(), True, {"is_undo": True}, {"Secret", "PersistentVolumeClaim"}),
        (claim(), True, {"is_undo": True, "allow_data_loss": True}, set()),
        (claim(), False, {"is_undo": True}, set()),
        (claim(), False, {}, {"PersistentVolumeClaim"}),
    ],
)
def test_secrets_stay_or_go_with_the_data(user, bound, options, staying):
    leaving = [identified(user), identified(thing("v1", "Secret", "db"))]
    data = identified(claim()).ref
    claims = VolumeClaims([data]) if bound else VolumeClaims(unbound={data: "uid"})
    live = LiveAtRemoval({m.ref: m.body for m in leaving}, claims=claims)
    deletions = classify(Removal(BLUE, leaving, **options), live)
    assert {ref.kind for ref in deletions.staying} == staying


@pytest.mark.parametrize(("second", "expected"), [(4, "older"), (5, "older"), (6, "pruned")])
def test_an_undo_spares_what_was_there_before(second, expected):
    manifest, until = identified(config()), datetime(2027, 1, 1, 0, 0, 5, tzinfo=UTC)
    live = noted(config(), creationTimestamp=f"2027-01-01T00:00:0{second}Z")
    assert fate(Removal(BLUE, [manifest], older_until=until), manifest, live) == expected


@pytest.mark.parametrize(
    ("old", "live", "new", "lost"),
    [
        (stateful(2), stateful(2), stateful(1, whenScaled="Delete"), "data-db-1"),
        (stateful(2), stateful(2), stateful(2, whenScaled="Delete"), None),
        (stateful(2), stateful(2, whenScaled="Delete"), stateful(1, whenScaled="Retain"), None),
        (stateful(2), stateful(2, whenScaled="Delete"), stateful(1), "data-db-1"),
        (stateful(2), stateful(3), stateful(2, whenScaled="Delete"), "data-db-2"),
        (stateful(None), stateful(3), stateful(None, whenScaled="Delete"), None),
    ],
)
def test_shrinking_a_stateful_set_that_deletes_its_claims_loses_data(old, live, new, lost):
    shrinking = dependents.scale_down_candidates([identified(old)], [identified(new)])
    deletions = classify(Removal(BLUE), LiveAtRemoval(stateful_sets=[(m, live) for m in shrinking]))
    said = [failure.message for failure in report_deletions(deletions, allow_data_loss=False)]
    message = f"StatefulSet/db would shrink, and delete PersistentVolumeClaim/{lost} with the data"
    assert said == ([f"{message} in it"] if lost else [])
