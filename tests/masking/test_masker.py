import base64
import html
import json
from urllib.parse import quote

import pytest
from hypothesis import given
from hypothesis import strategies as st

from fleetdeploy.masking.masker import Masker
from fleetdeploy.model.errors import Failure
from fleetdeploy.model.events import TargetFinished, TargetOutput
from fleetdeploy.model.outcome import Outcome, State
from fleetdeploy.model.plan import Action
from fleetdeploy.model.reasons import Reason

SECRET = "p@ss\"w<o>rd's/é"


@pytest.mark.parametrize(
    "spelling",
    [
        SECRET,
        json.dumps(SECRET)[1:-1],
        "p@ss\\\"w\\u003co\\u003erd's/é",
        SECRET.replace("'", "''"),
        json.dumps(json.dumps(json.dumps(SECRET)[1:-1])[1:-1])[1:-1],
        quote(SECRET, safe=""),
        quote(SECRET),
        quote(quote(json.dumps(SECRET)[1:-1])),
        html.escape(SECRET),
        base64.b64encode(SECRET.encode()).decode(),
    ],
)
def test_a_secret_is_hidden_however_it_is_spelled(spelling):
    assert Masker([SECRET]).text(f"a {spelling} b") == "a *** b"


@given(st.binary(max_size=9), st.binary(max_size=9))
def test_a_secret_inside_longer_base64_cannot_be_decoded(before, after):
    coded = base64.b64encode(before + b"correct-horse" + after).decode()

    shown = Masker(["correct-horse"]).text(coded).replace("***", "")

    # At most the characters that it shares with its neighbours are left.
    assert len(coded) - len(shown) >= len("correct-horse") * 4 // 3 - 1


@pytest.mark.parametrize(
    ("secrets", "text", "shown"),
    [
        (["abc"], "abc abcdef x-abc", "*** abcdef x-***"),
        (["overlapping", "lapping-too"], "overlapping-too!", "***!"),
        (["first line\nsecond line\n"], "  first line\n  second line", "  ***\n  ***"),
        (["ab\ncd\nef"], "key: |\n  ab\n  cd\n  ef\n", "key: |\n  ***\n  ***\n  ***\n"),
        (["one two three"], "key: one two\n  three\nnext: 1", "key: ***\n  ***\nnext: 1"),
        (["abc"], r'"x\nabc" x%20abc', r'"x\n***" x%20***'),
        (["newsecret"], r"C:\newsecret", r"C:\***"),
        (["", "  "], "nothing to hide", "nothing to hide"),
    ],
)
def test_short_overlapping_and_folded_secrets(secrets, text, shown):
    assert Masker(secrets).text(text) == shown


def test_an_event_keeps_its_identifiers_and_loses_the_secret_elsewhere():
    failure = Failure(Reason.HELM_FAILED, "prod failed", evidence=("user prod",))
    event = TargetFinished(Outcome("prod/web", Action.INSTALL, State.FAILED, 1, failure))

    outcome = Masker(["prod", "failed"]).deep(event).outcome

    assert (outcome.target, outcome.state) == ("prod/web", State.FAILED)
    assert (outcome.failure.message, outcome.failure.evidence) == ("*** ***", ("user ***",))


@pytest.mark.parametrize(
    ("secret", "text"),
    [
        ("notready", "the pod is not ready"),
        ("my-app-prod", "my app prod, my/app-prod and myappprod"),
        ('{\n  "a": "long-enough"\n}', 'metadata: {\n  "a": 1\n}'),
        ("ab\ncd\nef", "ab\nis not cd"),
        ("hunter2", r'100%25 of "C:\\new\u00e9" &amp; c29tZXRoaW5nIGVsc2U='),
    ],
)
def test_ordinary_text_is_left_as_it_is(secret, text):
    assert Masker([secret]).text(text) == text


def test_a_secret_is_found_among_thousands():
    masker = Masker(f"{number} is secret" for number in range(1000, 4000))

    assert masker.text("a 2345+is%20secret, 4000 is public") == "a ***, 4000 is public"


def test_a_secret_is_hidden_across_the_lines_of_a_failure_or_a_log():
    masker = Masker(["ab\ncd\nef"])

    failure = masker.deep(Failure(Reason.HELM_FAILED, "bad: ab", evidence=("cd\nef", "end")))
    log = masker.deep(TargetOutput("east/web", "logs", ("ab", "cd", "ef")))

    assert (failure.message, failure.evidence) == ("bad: ***", ("***\n***", "end"))
    assert log.lines == ("***",) * 3


@pytest.mark.parametrize(
    ("secret", "printed"),
    [
        ("918273645546", "-849355798"),
        ("3141592653", "-1153374643"),
        ("4295032831", "65535"),
        ("12345678901234567891", "12345678901234567168"),
        ("12345678901234567891", "1.2345678901234567e+19"),
        ("1200000", "1.2e+06"),
        ("0123456", "42798"),
        ("0123456", "123456"),
        ("0x1F2E3D", "2043453"),
        ("482_913", "482913"),
        ("4829e3", "4829000"),
    ],
)
def test_a_number_is_hidden_however_it_was_converted(secret, printed):
    assert Masker([secret]).text(f"value: {printed}: bad").replace("-", "") == "value: ***: bad"
