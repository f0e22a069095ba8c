import pytest

from fleetdeploy.rules.ownership import prune, sharing
from fleetdeploy.rules.ownership.prune import Deletions
from fleetdeploy.rules.release import labels
from tests.support.objects import BLUE, GREEN, config, identified
from tests.support.workloads import claim, thing

KEEP = {"helm.sh/resource-policy": "keep"}


def stateful(replicas=1, **policy):
    spec = {"volumeClaimTemplates": [{}], "persistentVolumeClaimRetentionPolicy": policy}
    return thing("apps/v1", "StatefulSet", "db", spec={**spec, "replicas": replicas})


@pytest.mark.parametrize(
    ("body", "live", "uninstall", "fate"),
    [
        (config(), labels.owned(config(), BLUE), False, "ordinary"),
        (config(), None, False, None),
        (config(), labels.owned(config(), GREEN), True, "spared"),
        (config(), config(notes={sharing.CLAIMANTS: "{}"}), True, "spared"),
        (config(), config(notes=KEEP), False, None),
        (config(), config(notes=KEEP), True, "spared"),
        (config(notes=KEEP), config(), True, None),
        (config(notes=KEEP), config(), False, "ordinary"),
        (thing("v1", "Namespace", "blue"), {}, True, "spared"),
        (thing("apiextensions.k8s.io/v1", "CustomResourceDefinition", "w"), {}, True, "spared"),
        (claim(), {}, False, "data"),
        (stateful(whenDeleted="Delete"), {}, True, "data"),
        (stateful(whenScaled="Delete"), {}, True, "ordinary"),
    ],
)
def test_the_fate_of_an_object_that_leaves_a_release(body, live, uninstall, fate):
    manifest = identified(body)
    found = {} if live is None else {manifest.ref: live}
    expected = Deletions(**{fate: (manifest.ref,)} if fate else {})
    assert prune.classify([manifest], found, BLUE, uninstall=uninstall) == expected


@pytest.mark.parametrize(
    ("replicas", "policy", "loses"),
    [(1, "Delete", True), (2, "Delete", False), (1, "Retain", False)],
)
def test_shrinking_a_stateful_set_that_deletes_its_claims_loses_data(replicas, policy, loses):
    old, new = ([identified(stateful(count, whenScaled=policy))] for count in (2, replicas))
    assert bool(prune.scaled_away(old, new)) is loses
