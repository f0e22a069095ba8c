"""What `requires` learns from expressions: which revisions have the inventory's settings."""

import pytest

from fleetdeploy.masking.masker import Masker
from fleetdeploy.objects.helm_yaml import merged_values
from fleetdeploy.plan.decisions import settings

FLEET = """
vars: {domain: example.com, size: small, zones: [a, b]}
secrets: {key: {env: KEY}}
clusters:
  - {name: east, namespaces: [blue, {name: green, vars: {size: large}}]}
"""


@pytest.fixture
def targets(files, monkeypatch):
    monkeypatch.setenv("KEY", "a-long-password")
    return lambda text: files.load(FLEET + text).targets


def of_values(target):
    return list(settings.of_values(target, merged_values(v.content for v in target.values)))


@pytest.mark.parametrize(
    ("written", "stored", "has_it"),
    [
        ('{a: "${{ namespace }}.${{ vars.domain }}"}', {"a": "green.example.com"}, True),
        ('{a: "${{ namespace }}.${{ vars.domain }}"}', {"a": "green.old.example.com"}, False),
        ('{a: "${{ namespace }}.${{ vars.domain }}"}', {"a": "blue.example.com"}, False),
        ('{a: "[${{ vars.size }}]*"}', {"a": "[huge]*"}, True),
        ('{a: "[${{ vars.size }}]*"}', {"a": "huge"}, False),
        ('{a: "${{ vars.size }}"}', {"a": 3}, True),
        ('{a: "${{ vars.size }}"}', {}, False),
        ('{a: "${{ vars.zones }}"}', {"a": ["a", "b"]}, True),
        ('{a: "db://${{ secrets.key }}@new"}', {"a": "db://rotated@new"}, True),
        ('{a: "db://${{ secrets.key }}@new"}', {"a": "db://a-long-password@old"}, False),
        ('{a: {"${{ namespace }}": {tls: true}}}', {"a": {"green": {"tls": True}}}, True),
        ('{a: {"${{ namespace }}": {tls: true}}}', {"a": {"green": {"tls": False}}}, False),
        ('{a: [{b: "${{ namespace }}"}, 1]}', {"a": [{"b": "green"}, 1]}, True),
        ('{a: [{b: "${{ namespace }}"}, 1]}', {"a": [{"b": "green"}]}, False),
        ('{a: [{b: "${{ namespace }}"}]}', {"a": [{"b": "green", "dropped": 1}]}, False),
    ],
)
def test_a_revision_has_a_value_if_it_has_its_targets_result(targets, written, stored, has_it):
    (blue,), (green,) = map(of_values, targets(f"values: {written}"))
    assert blue.key == green.key
    assert green.is_in(stored) is has_it


@pytest.mark.parametrize(
    ("shared", "own"),
    [
        ('{a: "x-${{ secrets.key }}"}', "{a: null}"),
        ('{a: "${{ namespace }}"}', "{a: mine}"),
        ('{"${{ namespace }}": 1}', "{green: 2}"),
    ],
)
def test_a_value_that_a_later_layer_replaces_is_not_given(targets, shared, own):
    overrides = f"overrides: [{{selector: namespace=green, values: {own}}}]"
    blue, green = map(of_values, targets(f"values: {shared}\n{overrides}"))
    assert (len(blue), len(green)) == (1, 0)


def test_the_digests_of_a_patch_do_not_depend_on_its_secret(targets, monkeypatch):
    def marks(secret, text="${{ secrets.key }}"):
        monkeypatch.setenv("KEY", secret)
        blue, _ = targets(f'patches: [{{target: {{kind: Secret}}, patch: {{a: "{text}"}}}}]')
        return settings.patch_marks(blue, Masker([secret], parts=False).deep)

    assert marks("the-first-password") == marks("the-second-password") != ()
    assert marks("the-first-password", "${{ env.KEY }}") == marks("another-one", "${{ env.KEY }}")
    assert marks("the-first-password") != marks("the-first-password", "new ${{ secrets.key }}")
