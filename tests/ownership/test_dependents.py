import pytest
from hypothesis import given
from hypothesis import strategies as st

from fleetdeploy.model.objects import PODS, VOLUME_CLAIMS, ObjectRef
from fleetdeploy.ownership import dependents
from fleetdeploy.ownership.dependents import Node, Owner, OwnerGraph


def ref(name):
    """Upper case is a custom resource."""
    if name == "claim":
        return VOLUME_CLAIMS.ref(name, "blue")
    return ObjectRef(*(("x.test", "Widget") if name.isupper() else ("", "Secret")), "blue", name)


def losses(owners, deleted, unreadable="", unlisted=()):
    nodes = {
        ref(name): Node(name, tuple(Owner(ref(each), each) for each in above))
        for name, above in owners.items()
    }
    data = [ref("claim")] if owners.get("claim") else []
    graph = OwnerGraph(data, nodes, set(map(ref, unreadable)), unlisted)
    found = dependents.losses(set(map(ref, deleted)), graph)
    return {owner.name: [each.name for each in lost] for owner, lost in found.items()}


@pytest.mark.parametrize(
    ("owners", "deleted", "causes"),
    [
        ({"claim": "a", "a": ""}, "a", "a"),
        ({"claim": "a", "a": ""}, "b", ""),
        ({"claim": "a", "a": "b", "b": "c", "c": ""}, "c", "c"),
        ({"claim": "a", "a": "b", "b": ""}, "ab", "ab"),
        ({"claim": "ab", "a": "", "b": ""}, "a", ""),
        ({"claim": "ab", "a": "", "b": ""}, "ab", "ab"),
        ({"claim": "ab", "a": ""}, "a", "a"),
        ({"claim": "a", "a": "b", "b": "a"}, "c", ""),
        ({"claim": "a", "a": "b", "b": "a"}, "b", "b"),
    ],
)
def test_a_claim_goes_with_its_last_owner(owners, deleted, causes):
    assert losses(owners, deleted) == {name: ["claim"] for name in causes}


def test_an_owner_that_was_made_anew_owns_nothing():
    nodes = {ref("claim"): Node("1", (Owner(ref("a"), "old"),)), ref("a"): Node("new")}
    assert dependents.losses({ref("a")}, OwnerGraph([ref("claim")], nodes)) == {}


def test_a_custom_resource_may_own_what_we_may_not_list():
    assert losses({}, "Ab", unlisted={"blue"}) == {"A": []}


def test_the_losses_have_a_fixed_order():
    assert list(losses({}, "FEDCBA", unlisted={"blue"})) == list("ABCDEF")
    owners = {"claim": "fedcba"} | dict.fromkeys("abcdef", "")
    assert list(losses(owners, "fedcba")) == list("abcdef")


def test_a_custom_resource_may_own_an_owner_that_we_may_not_read():
    assert losses({"claim": "c"}, "Ab", unreadable="c") == {"A": []}


def test_an_owner_that_is_deleted_unread_takes_its_claim():
    assert losses({"claim": "c"}, "c", unreadable="c") == {"c": ["claim"]}


@pytest.mark.parametrize(("name", "ephemeral"), [("web-0-tmp", True), ("data-web-0", False)])
def test_only_a_pods_ephemeral_volume_is_no_data(name, ephemeral):
    node = Node("1", (Owner(PODS.ref("web-0", "blue"), "2"),))
    assert dependents.is_ephemeral(VOLUME_CLAIMS.ref(name, "blue"), node) is ephemeral


SOME = st.sets(st.sampled_from("abcde"), max_size=2)


@given(st.fixed_dictionaries(dict.fromkeys(["claim", *"abcde"], SOME)), SOME)
def test_it_agrees_with_a_garbage_collector_that_is_run_to_its_end(owners, deleted):
    gone = set(deleted)
    while more := {name for name, above in owners.items() if above and above <= gone} - gone:
        gone |= more
    assert bool(losses(owners, deleted)) is ("claim" in gone)
