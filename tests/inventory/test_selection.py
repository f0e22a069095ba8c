import pytest

from fleetdeploy.inventory.selection import select
from fleetdeploy.model.errors import InputError
from fleetdeploy.model.fleet import Target
from fleetdeploy.model.options import Selection

TARGETS = [
    Target("eu-1", "blue", labels={"env": "prod"}),
    Target("eu-2", "blue", labels={"env": "dev"}),
    Target("us-1", "green", labels={"env": "prod"}),
]


@pytest.mark.parametrize(
    ("selector", "globs", "clusters"),
    [
        (None, [], ["eu-1", "eu-2", "us-1"]),
        ("env=prod", [], ["eu-1", "us-1"]),
        (None, ["us-1/green", "eu-1/*", "*-1/*"], ["eu-1", "us-1"]),
        ("env=prod", ["*/blue"], ["eu-1"]),
    ],
)
def test_a_target_must_match_the_selector_and_any_glob(selector, globs, clusters):
    assert [target.cluster for target in select(TARGETS, Selection(selector, globs))] == clusters


@pytest.mark.parametrize(
    ("selector", "globs", "message"),
    [
        ("env=prd", [], "`env` is dev, prod"),
        ("tier=web", [], "None has a label `tier`"),
        ("env=dev", ["us-1/*"], "among those of --target"),
        ("", [], "is empty"),
        (None, ["eu-1/*", "us-1/gren"], "Did you mean `us-1/green`"),
        (None, ["eu-1"], "'eu-1/*'"),
        (None, ["blue"], "'*/blue'"),
    ],
)
def test_a_selection_that_matches_nothing_says_what_would(selector, globs, message):
    with pytest.raises(InputError) as caught:
        select(TARGETS, Selection(selector, globs))
    assert message in str(caught.value)
