"""Whatever the input, the outcome is a result or a clear error."""

import copy
import json

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from fleetdeploy.inventory.parse import expressions
from fleetdeploy.inventory.parse.errors import ProblemError
from fleetdeploy.model.errors import InputError
from fleetdeploy.objects.helm_yaml import merged_values

# No `command`: a fuzzer must not choose what runs.
FULL = {
    "formatVersion": 1,
    "name": "shop",
    "release": "web-${{ namespace }}",
    "chart": {"repo": "https://h/", "name": "web", "version": "1", "password": "p", "caFile": "v"},
    "secrets": {"s": {"file": "v"}, "e": {"env": "HOME"}},
    "vars": {"x": 1, "m": {"k": [1]}},
    "valuesFiles": ["v", {"file": "v"}],
    "values": {"a": ["${{ vars.x }}", "${{ vars.m.k }}"], "b": "-${{ secrets.s }}"},
    "overrides": [{"selector": "env=prod", "health": {"wait": True, "ignore": [{"kind": "Job"}]}}],
    "namespaces": ["blue", {"name": "red", "chartVersion": "2", "rollout": {"timeout": 1}}],
    "clusters": [
        {"name": "a", "context": "c", "kubeconfig": "k", "labels": {"env": "prod"}},
        {"name": "b", "server": "https://h", "token": "t", "namespacesFrom": {"file": "n.csv"}},
        {"name": "c", "inCluster": True, "windows": [{"cron": "0 1 * * *", "duration": "1h"}]},
    ],
    "rollout": {"maxFailures": "5%", "hooks": "immediate", "waves": [{"name": "w", "size": 1}]},
    "schedule": {"timezone": "UTC", "freezes": [{"from": "2030-01-01", "to": "2030-01-02"}]},
    "notify": [{"url": "https://h/x", "when": ["failed"]}],
    "helm": {"binary": "./helm", "historyMax": 1, "postRenderer": ["cat"]},
}
PIECES = [
    *"[]{}:,-#'\"\n\t !*&|>?%~$=;/.@\\0\0é😀",
    *("${{", "}}", "vars.x", "secrets.s", "namespace", "<<", "&a ", "*a", "---", "!!int ", ".."),
    *("oci://", "https://", "9" * 30, "x" * 300, "null", "\ud800"),
]
words = st.lists(st.sampled_from(PIECES), max_size=6).map("".join)
data = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | words,
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(words, inner, max_size=2),
    max_leaves=3,
)
fuzz = settings(max_examples=400, suppress_health_check=list(HealthCheck))


def places(value):
    if isinstance(value, dict | list):
        for key in value if isinstance(value, dict) else range(len(value)):
            yield value, key
            yield from places(value[key])


def check(files, inventory, csv=b"namespace,x\nbio,1\n"):
    files.write("v", "a: 1\n")
    files.write("n.csv", csv)
    try:
        loaded = files.load(inventory)
    except InputError as error:
        assert error.problems
        assert all(problem.cause and problem.hint and problem.line for problem in error.problems)
        return False
    for target in loaded.targets:
        assert target.cluster in {cluster.name for cluster in loaded.clusters}
        assert isinstance(merged_values(layer.content for layer in target.values), dict)
    return True


def test_the_inventory_that_is_damaged_below_is_valid(files):
    assert check(files, json.dumps(FULL).encode())


@pytest.mark.extended
@fuzz
@given(st.lists(st.tuples(st.integers(0, 999), st.booleans(), data), min_size=1, max_size=3))
def test_any_value_in_any_place(files, changes):
    inventory = copy.deepcopy(FULL)
    for index, remove, value in changes:
        parent, key = (found := list(places(inventory)))[index % len(found)]
        if remove:
            del parent[key]
        else:
            parent[key] = copy.deepcopy(value)
    check(files, json.dumps(inventory, indent=1).encode())


@pytest.mark.extended
@fuzz
@given(st.integers(0, 9999), st.integers(0, 9), words)
def test_any_damage_to_the_text(files, index, length, insertion):
    text = json.dumps(FULL, indent=1)
    start = index % len(text)
    check(files, (text[:start] + insertion + text[start + length :]).encode(errors="replace"))


@pytest.mark.extended
@fuzz
@given(st.binary(max_size=30) | words.map(lambda text: text.encode(errors="replace")))
def test_any_rows_in_a_csv(files, rows):
    check(files, json.dumps(FULL).encode(), b"namespace,x\n" + rows)


@given(words)
def test_any_text_is_a_template_or_a_mistake_and_can_be_escaped(text):
    try:
        template = expressions.parse(text, 1)
    except ProblemError as error:
        assert error.hint
    else:
        assert template.lookups or "".join(template.parts) == text.replace("$${{", "${{")
    assert "".join(expressions.parse(text.replace("${{", "$${{"), 1).parts) == text
