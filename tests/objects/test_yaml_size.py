import json
import random

import pytest
import yaml

from fleetdeploy.objects import helm_yaml
from fleetdeploy.objects.yaml_size import has_more_values, least_rows

TEXTS = [1, None, "a, b, c", "a: b", "- a\n- b\nc: [1, 2]\n", 'say "a": 1', "a - b", "# a", "it's"]
WRITERS = [
    helm_yaml.dump,
    json.dumps,
    lambda data: json.dumps(data, separators=(",", ":")),
    lambda data: json.dumps(data, indent=2),
    lambda data: helm_yaml.dump(data).replace("\n", "\r\n"),
    lambda data: yaml.safe_dump(data, default_flow_style=True),
    lambda data: yaml.safe_dump(data, default_flow_style=None, explicit_start=True),
]


def collection(chance, depth):
    members = [
        collection(chance, depth - 1) if depth and chance.random() < 0.5 else chance.choice(TEXTS)
        for _ in range(chance.randrange(5))
    ]
    return members if chance.random() < 0.5 else {f"k{n}": m for n, m in enumerate(members)}


def size(data):
    if isinstance(data, dict):
        return 1 + len(data) + sum(map(size, data.values()))
    return 1 + sum(map(size, data)) if isinstance(data, list) else 1


@pytest.mark.parametrize("write", WRITERS)
def test_the_counts_are_never_too_high(write):
    chance = random.Random(1)
    for _ in range(200):
        data = collection(chance, 3)
        assert not has_more_values(write(data), size(data))
        assert least_rows(write(data)) <= len(data)


@pytest.mark.parametrize("write", WRITERS)
@pytest.mark.parametrize(
    "data",
    [[1] * 100, [{"a": n, "b": "x"} for n in range(100)], {f"k{n}": "x" for n in range(100)}],
)
def test_the_counts_are_close_for_common_shapes(write, data):
    assert has_more_values(write(data), size(data) - 3)
    assert least_rows(write(data)) == 100


@pytest.mark.parametrize("flow", [True, False, None])
def test_the_count_with_aliases_is_never_too_high(flow):
    chance = random.Random(2)
    for _ in range(200):
        parts = [collection(chance, 2) for _ in range(3)]
        parts += [chance.choices(parts, k=3), {"a": parts[0], "b": [{"c": parts[1], "d": 1}]}]
        data = {"first": chance.choices(parts, k=4), "second": chance.choice(parts)}
        assert not has_more_values(yaml.safe_dump(data, default_flow_style=flow), size(data))


@pytest.mark.parametrize(
    "anchored",
    [
        "x: &a [" + "1, " * 100 + "1]",
        "x: &a\n" + "- 1\n" * 100,
        "x: &a  # a comment\n" + "  k: 1\n\n# another\n" * 50,
        "x:\n  - &a\n" + "    k: 1\n" * 50,
        "x: [&b {k: 1, l: 1, m: 1, n: 1, o: 1}, &a [" + "*b, " * 10 + "]]",
    ],
)
def test_what_aliases_repeat_is_counted(anchored):
    text = f"{anchored}\ny: [*a, *a]\nz:\n  - *a\n  - k: *a\n"
    assert has_more_values(text, 400)
    assert not has_more_values(text, 600)


@pytest.mark.parametrize(
    "text",
    [
        "- k: &a\n  l: [LIST]\n- *a",
        "- &a [LIST]\n- &a 1\n- *a",
        "- &a [LIST]\n- b *a",
    ],
)
def test_a_doubtful_alias_is_left_to_the_parser(text):
    assert not has_more_values(text.replace("LIST", "1, " * 100 + "1"), 150)


@pytest.mark.parametrize(
    "text", ["[a, b, c]", "# list\n---\n[{a: 1, b: [2, 3]}, b, {},  # last\n]", "{a: [], b: , c}"]
)
def test_rows_in_flow_style_are_counted(text):
    assert least_rows(text) == 3


def test_anchors_that_refer_to_each_other_are_read_once():
    assert not has_more_values("- &a [1, *b, *a]\n- &b [1, *a]", 100)


@pytest.mark.parametrize(
    "row",
    ["[[1],[2]]", "{a: [1], b: [2, 3], c: {}}", "[a, {b: c}, d, ]", "- - a", "a: b {{ c, d }}"],
)
def test_rows_of_any_style_are_counted_exactly(row):
    text = f"- {row}\n" * 100
    exact = size(yaml.safe_load(text)) - 1
    assert has_more_values(text, exact - 1)
    assert not has_more_values(text, exact)
