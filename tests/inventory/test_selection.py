import random
from fnmatch import fnmatchcase
from unittest.mock import Mock

import pytest

from fleetdeploy.inventory.selection import select
from fleetdeploy.model import target_globs
from fleetdeploy.model.errors import InputError
from fleetdeploy.model.fleet import Target
from fleetdeploy.model.options import Selection
from fleetdeploy.model.target_globs import TargetGlobs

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


def test_the_index_of_globs_finds_what_trying_each_glob_would():
    chance = random.Random(1)
    pieces = [
        "eu",
        "-1",
        "/",
        "blue",
        "e",
        ":db",
        "*",
        "*",
        "?",
        "[a-f]",
        "[!e]",
        "[",
        "us-1/green",
    ]
    globs = ["".join(chance.choices(pieces, k=chance.randrange(5))) for _ in range(3000)]
    index = Selection(globs=globs).glob_index
    for target in [*TARGETS, Target("eu-1", "blue", key="db"), Target("eu/e", "e")]:
        names = (target.id, target.place)
        expected = {glob for glob in globs if any(fnmatchcase(name, glob) for name in names)}
        assert index.naming(target) == expected
        assert all(TargetGlobs([glob]).may_name(target.cluster) for glob in expected)


@pytest.mark.parametrize("glob", ["us-1/blue", "us*", "eu-10/*", "eu-/*"])
def test_a_glob_that_starts_with_another_cluster_cannot_name_this_one(glob):
    assert not TargetGlobs([glob]).may_name("eu-1")


@pytest.mark.parametrize("glob", ["east/n{}-a", "*/n{}-a", "east/*n{}-?"])
def test_many_globs_are_not_each_tried_on_every_target(monkeypatch, glob):
    tries = Mock(wraps=target_globs._matches)
    monkeypatch.setattr(target_globs, "_matches", tries)
    targets = [Target("east", f"n{number}-a") for number in range(300)]
    selection = Selection(globs=tuple(glob.format(number) for number in range(300)))
    assert len(select(targets, selection)) == 300
    assert tries.call_count < 10 * len(targets)


def test_every_glob_that_matches_nothing_is_named():
    with pytest.raises(InputError) as caught:
        select(TARGETS, Selection(globs=tuple(f"gone/n{number}" for number in range(50))))
    assert len(caught.value.problems) == 50
