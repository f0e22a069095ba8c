"""The rights that `doctor` asks for in the targets, against the manual's roles."""

import re
from pathlib import Path

import pytest
import yaml

from fleetdeploy.model.objects import SECRETS
from fleetdeploy.operations.required_rights import in_targets

GUIDE = Path(__file__).parents[2] / "docs/guides/grant-rights.md"
NEEDS = in_targets(SECRETS)


def rights(need):
    return {(each.group, each.plural, verb) for each in need.verbs for verb in need.verbs[each]}


@pytest.mark.parametrize(
    "right",
    [
        ("", "nodes", "get"),
        ("autoscaling", "horizontalpodautoscalers", "list"),
        ("", "pods", "delete"),
    ],
)
def test_a_right_that_only_health_checks_use_is_asked_for_but_not_essential(right):
    assert [need.essential for need in NEEDS if right in rights(need)] == [False]


@pytest.mark.parametrize("need", NEEDS, ids=lambda need: need.topic)
def test_the_documented_roles_grant_it(need):
    block = re.search(r"```yaml\n(apiVersion: rbac.*?)```", GUIDE.read_text(), re.S)[1]
    roles = {role["metadata"]["name"]: role["rules"] for role in yaml.safe_load_all(block)}
    rules = roles["fleetdeploy-cluster" if need.cluster_wide else "fleetdeploy-target"]
    assert rights(need) <= {
        (group, plural, verb)
        for rule in rules
        for group in rule["apiGroups"]
        for plural in rule["resources"]
        for verb in rule["verbs"]
    }
