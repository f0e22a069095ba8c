import pytest

from fleetdeploy.objects.fields import differing, dotted, unmet


@pytest.mark.parametrize(
    ("left", "right", "paths"),
    [
        ({"a": {"b": [1, 2]}}, {"a": {"b": [1, 3]}}, ["a.b[1]"]),
        ({"a": [1]}, {"a": [1, 2]}, ["a"]),
        ({"a": 1}, {"a": True}, ["a"]),
        ({"a": None}, {"b": 0}, ["b"]),
    ],
)
def test_fields_that_differ(left, right, paths):
    assert [dotted(path) for path in differing(left, right)] == paths


@pytest.mark.parametrize(
    ("wanted", "live", "paths"),
    [
        ({"a": 1}, {"a": 1, "default": 2}, []),
        ({"a": [], "b": "", "c": None}, {}, []),
        ({"a": {"b": 1}}, {}, ["a.b"]),
        (
            {"c": [{"name": "app", "x": 1}]},
            {"c": [{"name": "mesh"}, {"name": "app"}]},
            ["c[app].x"],
        ),
        ({"limits": {"cpu": 0.5, "ram": "1024Mi"}}, {"limits": {"cpu": "500m", "ram": "1Gi"}}, []),
        ({"data": {"size": "1024Mi"}}, {"data": {"size": "1Gi"}}, ["data.size"]),
    ],
)
def test_what_the_server_adds_or_rewords_is_no_difference(wanted, live, paths):
    assert [dotted(path) for path, _, _ in unmet(wanted, live)] == paths


def test_items_whose_name_is_a_mapping_are_compared_by_position():
    wanted = {"headers": [{"name": {"exact": "a"}, "value": "x"}]}
    live = {"headers": [{"name": {"exact": "a", "ignoreCase": False}, "value": "y"}]}
    assert [dotted(path) for path, _, _ in unmet(wanted, live)] == ["headers[0].value"]
