import pytest
from hypothesis import given
from hypothesis import strategies as st

from fleetdeploy.objects import merge
from fleetdeploy.objects.fields import unmet
from fleetdeploy.objects.shapes import PLAIN, USUAL

TCP, UDP = {"port": 443}, {"port": 443, "protocol": "UDP"}
A, B, C = ({"name": name} for name in "abc")


def env(*pairs):
    return {"containers": [{"name": "app", "env": [{"name": n, "value": v} for n, v in pairs]}]}


@pytest.mark.parametrize(
    ("old", "new", "live", "merged"),
    [
        (
            {"ports": [TCP, UDP]},
            {"ports": [TCP]},
            {"ports": [TCP | {"protocol": "TCP", "nodePort": 1}, UDP]},
            {"ports": [TCP | {"protocol": "TCP", "nodePort": 1}]},
        ),
        ({"volumes": [A]}, {"volumes": [A, B]}, {"volumes": [A, C]}, {"volumes": [A, C, B]}),
        ({"volumes": [A]}, {}, {"volumes": [C, A]}, {"volumes": [C]}),
        ({"tolerations": [A]}, {"tolerations": [B]}, {"tolerations": [A, C]}, {"tolerations": [B]}),
        ({"rules": [A]}, {"rules": [A]}, {"rules": [A | {"x": 1}]}, {"rules": [A | {"x": 1}]}),
        (env(("x", 1), ("x", 2)), env(("x", 1)), env(("x", 1), ("x", 2)), env(("x", 1))),
        ({"probe": {"exec": 1}}, {}, {"probe": {"exec": 1, "timeout": 1}}, {}),
        ({"labels": {"a": 1}}, {}, {"labels": {"a": 1, "b": 2}}, {"labels": {"b": 2}}),
        ({"replicas": None}, {"replicas": None}, {"replicas": 5}, {"replicas": 5}),
        ({"replicas": 2}, {"replicas": None}, {"replicas": 2}, {}),
        ({"replicas": 2}, {"replicas": 2}, {"replicas": 5}, {"replicas": 2}),
        (
            {},
            {"strategy": {"type": "Recreate"}},
            {"strategy": {"type": "RollingUpdate", "rollingUpdate": {"maxSurge": 1}}},
            {"strategy": {"type": "Recreate"}},
        ),
    ],
)
def test_an_object_gets_the_charts_fields_and_keeps_those_of_others(old, new, live, merged):
    result = merge.three_way([{"spec": old}], {"spec": new}, {"spec": live}, USUAL)
    assert result == {"spec": merged}


def test_what_only_a_failed_revision_set_goes_too():
    assert merge.three_way([{"a": 1}, {"a": 1, "b": 2}], {"a": 1}, {"a": 1, "b": 2}, PLAIN) == {
        "a": 1
    }


@pytest.mark.parametrize(
    ("patch", "patched"),
    [
        ({"volumes": [C]}, {"volumes": [A, B, C], "x": 1}),
        ({"volumes": [A | {"$patch": "delete"}]}, {"volumes": [B], "x": 1}),
        ({"volumes": [C, {"$patch": "replace"}]}, {"volumes": [C], "x": 1}),
        ({"x": None}, {"volumes": [A, B]}),
        ({"$patch": "replace", "y": 2}, {"y": 2}),
    ],
)
def test_a_strategic_patch_follows_its_directives(patch, patched):
    body = {"spec": {"volumes": [A, B], "x": 1}}
    assert merge.strategic(body, {"spec": patch}, USUAL) == {"spec": patched}


NAMES = st.sampled_from("abcd")
ITEMS = st.lists(
    st.fixed_dictionaries({"name": NAMES}, optional={"image": NAMES, "args": st.lists(NAMES)}),
    unique_by=lambda item: item["name"],
)
BODIES = st.fixed_dictionaries(
    {
        "spec": st.fixed_dictionaries(
            {}, optional={"containers": ITEMS, "labels": st.dictionaries(NAMES, NAMES)}
        )
    }
)


@given(old=BODIES, new=BODIES, live=BODIES)
def test_a_merge_gives_what_is_wanted_and_a_second_one_changes_nothing(old, new, live):
    merged = merge.three_way([old], new, live, USUAL)
    assert not list(unmet(new, merged))
    assert merge.three_way([new], new, merged, USUAL) == merged
    assert merge.strategic(live, merge.as_patch(live, merged), PLAIN) == merged


@given(old=BODIES, new=BODIES)
def test_an_object_that_nobody_else_has_touched_becomes_the_charts(old, new):
    assert merge.three_way([old], new, old, USUAL) == new


def test_a_full_patch_removes_only_what_the_old_object_set():
    old, new = {"a": {"b": 1, "c": 2}}, {"a": {"b": 3}, "d": None}
    assert merge.as_patch(old, new, full=True) == {"a": {"b": 3, "c": None}}
