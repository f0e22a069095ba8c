import json
import random

import pytest

from fleetdeploy.objects import helm_yaml
from fleetdeploy.objects.yaml_size import has_more_values, least_rows

TEXTS = [1, None, "a, b, c", "a: b", "- a\n- b\nc: [1, 2]\n", 'say "a": 1', "a - b", "# a", "it's"]
WRITERS = [
    helm_yaml.dump,
    json.dumps,
    lambda data: json.dumps(data, separators=(",", ":")),
    lambda data: json.dumps(data, indent=2),
    lambda data: helm_yaml.dump(data).replace("\n", "\r\n"),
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
    "data", [[1] * 100, [{"a": 1, "b": "x"}] * 100, {f"k{n}": "x" for n in range(100)}]
)
def test_the_counts_are_close_for_common_shapes(write, data):
    assert has_more_values(write(data), size(data) - 3)
    assert least_rows(write(data)) == 100
