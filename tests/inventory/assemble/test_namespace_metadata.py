import pytest

from fleetdeploy.model.fleet import NamespaceMetadata

STACK = """
name: shop
releases:
  db: {chart: repo/db, namespaceMetadata: {labels: {a: x}}}
  app: {chart: repo/app, namespaceMetadata: {labels: {KEY: y}}}
"""


def test_later_layers_replace_the_keys_that_they_give(files):
    (target,) = files.load("""
        namespaceMetadata:
          labels: {tier: free, example.org/tenant: "${{ namespace }}", flag: ""}
          annotations: {note: any text at all}
        clusters:
          - {name: east, namespaces: [{name: blue, namespaceMetadata: {labels: {tier: 1}}}]}
    """).targets
    labels = {"tier": "1", "example.org/tenant": "blue", "flag": ""}
    assert target.namespace_metadata == NamespaceMetadata(labels, {"note": "any text at all"})


@pytest.mark.parametrize(
    ("labels", "cause"),
    [
        ("{a/b/c: x}", "not a valid key"),
        (f"{{{'k' * 64}: x}}", "not a valid key"),
        ("{a: two words}", "not a valid label value"),
        ("{a: '${{ secrets.s }}'}", "would be exposed"),
        ("{kubernetes.io/metadata.name: x}", "set by Kubernetes"),
    ],
)
def test_a_bad_label_is_a_mistake(files, labels, cause):
    assert cause in files.problem(f"namespaceMetadata: {{labels: {labels}}}").cause


def test_each_release_gets_what_its_whole_place_asks_for(files):
    targets = files.load(STACK.replace("KEY", "b")).targets
    assert [each.namespace_metadata.labels for each in targets] == [{"a": "x", "b": "y"}] * 2


def test_releases_of_one_place_that_disagree_are_a_mistake(files):
    problem = files.problem(STACK.replace("KEY", "a"))
    assert "`db` and `app` share a namespace, and disagree on `a`" in problem.cause
