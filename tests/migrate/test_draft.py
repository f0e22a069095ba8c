import json
import os
from unittest.mock import patch

import pytest
from hypothesis import HealthCheck, example, given, settings
from hypothesis import strategies as st

from fleetdeploy.inventory.source import read
from fleetdeploy.migrate import draft
from fleetdeploy.migrate.existing import Release
from fleetdeploy.objects.helm_yaml import load as parse
from fleetdeploy.objects.helm_yaml import merged_values

GIVEN = draft.Given("acme/web")
AWKWARD = [
    "${{ vars.x }}",
    "$${{",
    "${{",
    "a ${{ b\n}}",
    "no",
    "1.10",
    "",
    " ",
    "a\n\n",
    "<<",
    "é😀",
]
KEYS = st.sampled_from(["a", "a", "a", "b", "b", "password", "y", "7", "<<", "", "${{ k }}", "a.b"])
SCALARS = st.sampled_from([None, True, False, 0, 1, 1.5, 10**15, *AWKWARD]) | st.text(max_size=4)
VALUES = st.recursive(
    SCALARS, lambda inner: st.dictionaries(KEYS, inner) | st.lists(inner, max_size=2), max_leaves=6
)
MAPPINGS = st.dictionaries(KEYS, VALUES, max_size=4)


@st.composite
def fleets(draw):
    """Releases that mostly agree, as real ones do."""
    usual = draw(MAPPINGS)

    def vary(value):
        if draw(st.integers(0, 5)) == 5:
            return draw(VALUES)
        return {k: vary(v) for k, v in value.items()} if isinstance(value, dict) else value

    count = draw(st.integers(1, 8))
    return [
        {k: vary(v) for k, v in usual.items() if draw(st.integers(0, 9)) < 9} for _ in range(count)
    ]


def installed(index, values, context=None, name="web"):
    version = "2.0.0" if index == 2 else "1.10.0"
    return Release(context or f"c{index % 2}", f"n{index}", name, "web", version, values)


def held(owed):
    value = owed.holder.values
    for step in owed.path:
        value = value[step]
    return str(value)


def load(folder, text, owed=()):
    (path := folder / "inventory.yaml").write_text(text)
    with patch.dict(os.environ, {each.variable: held(each) for each in owed}):
        return read(path).inventory()


@pytest.mark.extended
@settings(max_examples=200, suppress_health_check=list(HealthCheck))
@given(fleets())
@example([{"password": "x"}] * 3 + [{"password": None}])
@example([{"a": {"b": 1}}, {"a": {}}, {"a": None}, {"a": {"b": 1}}])
@example([{"a": "text\n\n"}, {"a": "text\n\n", "b": "\n"}])
def test_each_target_gets_exactly_the_values_and_version_of_its_release(tmp_path, fleet_values):
    found = [installed(*each) for each in enumerate(fleet_values)]
    text, owed = draft.from_release(GIVEN, found)
    # No variable can hold a NUL, and a number comes back as text.
    if any(each.is_number or "\0" in held(each) for each in owed):
        return
    targets = {target.id: target for target in load(tmp_path, text, owed).targets}
    assert len(targets) == len(found)
    for release in found:
        target = targets[f"{release.context}/{release.namespace}"]
        merged = merged_values(layer.content for layer in target.values)
        assert json.dumps(merged, sort_keys=True) == json.dumps(release.values, sort_keys=True)
        assert target.chart_version == release.chart_version


def test_equal_secrets_share_a_variable_and_similar_keys_do_not():
    shared = {"a-b": {"token": "shared-1"}, "a": {"b": {"token": "shared-2"}}}
    found = [installed(n, shared | {"key": f"own-{n}"}, name="my-web") for n in range(2)]
    text, owed = draft.from_release(GIVEN, found)
    assert {each.variable: held(each) for each in owed} == {
        "MY_WEB_A_B_TOKEN": "shared-1",
        "MY_WEB_A_B_TOKEN_2": "shared-2",
        "MY_WEB_KEY_C0_N0": "own-0",
        "MY_WEB_KEY_C1_N1": "own-1",
    }
    assert not any(held(each) in text for each in owed)


def test_a_secret_that_only_most_releases_have_is_nobody_s_default():
    found = [installed(n, {"password": "usual" if n else "other"}, "c") for n in range(5)]
    written = parse(draft.from_release(GIVEN, found)[0])
    assert "secrets" not in {*written, *written["clusters"][0]}


def test_a_context_whose_name_no_cluster_may_have_gets_another(tmp_path):
    contexts = ["my cluster", "my-cluster", "${{ é }}", "007", "arn:aws:eks:eu:1:cluster/a"]
    text = draft.from_contexts(GIVEN, {context: ["blue"] for context in contexts})
    clusters = load(tmp_path, text).clusters
    assert [cluster.access.context for cluster in clusters] == contexts
    assert [cluster.name for cluster in clusters[:3]] == ["my-cluster_2", "my-cluster", "cluster"]
