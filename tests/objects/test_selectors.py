import pytest
from hypothesis import given
from hypothesis import strategies as st

from fleetdeploy.objects.selectors import SelectorError, matches, parse

LABELS = {"env": "prod", "a.io/gen": "3", "blank": "", "cluster": "arn:aws:eks:1:cluster/x"}


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("env=prod", True),
        (" env == prod , blank= ", True),
        ("env=prod,tier", False),
        ("env!=prod", False),
        ("tier!=web", True),
        ("env in (dev, prod),blank", True),
        ("env notin(dev,prod)", False),
        ("tier notin (web)", True),
        ("tier in (web)", False),
        ("tier=", False),
        ("!tier", True),
        ("!blank", False),
        ("a.io/gen>2,a.io/gen<10", True),
        ("env>2", False),
        ("cluster=arn:aws:eks:1:cluster/x", True),
    ],
)
def test_selectors_match_as_in_kubernetes(text, expected):
    assert matches(text, LABELS) is expected


@pytest.mark.parametrize(
    "text",
    ["", "a,", ",a", "=a", "a=b c=d", "a in b", "a in ()", "a in (b c)", "!a=b", "a>b", "a=b*"],
)
def test_a_malformed_selector_is_refused(text):
    with pytest.raises(SelectorError):
        parse(text)


@given(st.lists(st.sampled_from([*"a1 ,()!=<>/\n²é", " in ", " notin "])).map("".join))
def test_any_text_is_a_selector_or_an_error(text):
    try:
        terms = parse(text)
    except SelectorError as error:
        assert "selector" in str(error)
    else:
        assert terms
        assert matches(text, {"a": "1"}) in (True, False)
