"""The real engine behind the terminal UI and the plain prompts, on a pseudo-terminal."""

import signal

import pytest

from tests.support.charts import DEPLOYMENT
from tests.support.workloads import pod_spec
from tests.tui.pseudo_terminal import PseudoTerminal


@pytest.fixture
def run(fleet, lab, write_chart, unique, monkeypatch):
    """Starts `run` on namespaces of east, given as {suffix: values}."""
    monkeypatch.setenv("FLEETDEPLOY_HELM", str(lab.helm(4)))
    chart = write_chart({"app.yaml": DEPLOYMENT})

    def start(namespaces, *flags, **rollout):
        listed = [{"name": f"{unique}-{k}", "values": values} for k, values in namespaces.items()]
        clusters = [{"name": "east", "namespaces": listed}]
        path = fleet.write({"chart": chart, "clusters": clusters, "rollout": rollout})
        return PseudoTerminal("fleetdeploy", "run", path, *flags, size=(120, 30))

    return start


def is_available(deployment):
    return deployment["status"].get("availableReplicas") == deployment["status"]["replicas"]


def test_quitting_at_the_plan_writes_nothing(run, east, unique):
    with run({"a": {}}) as terminal:
        terminal.expect("Start")
        terminal.type(b"q")
        assert terminal.wait() == 130
        assert terminal.restored
        assert "Nothing was written." in terminal.scrollback
    assert east.get("Namespace", f"{unique}-a") is None


def test_a_rollout_is_started_approved_and_retried_by_keys_and_leaves_its_summary(
    run, east, unique, eventually
):
    waves = [
        {"name": "first", "selector": f"namespace={unique}-good"},
        {"name": "second", "size": "100%", "approve": True},
    ]
    namespaces = {"good": {}, "bad": {"image": "NOT AN IMAGE"}}
    with run(namespaces, waves=waves, onFailure="keep") as terminal:
        terminal.answer("Start", b"y")
        terminal.expect("Approve wave second?")
        assert east.get("Namespace", f"{unique}-bad") is None
        terminal.type(b"y")
        terminal.answer("exit 1", b"r")
        cure = {"spec": {"template": {"spec": pod_spec()}}}
        east.patch("Deployment", unique, f"{unique}-bad", cure)
        eventually(lambda: is_available(east.get("Deployment", unique, f"{unique}-bad")))
        terminal.answer(f"Retry east/{unique}-bad?", b"y")
        terminal.answer("exit 0", b"q")
        assert terminal.wait() == 0
        assert terminal.restored
        assert " succeeded after " in terminal.scrollback


@pytest.mark.parametrize(
    ("end", "code"),
    [
        pytest.param(lambda terminal: terminal.type(b"\x03\x03"), 130, id="ctrl-c twice"),
        pytest.param(lambda terminal: terminal.process.send_signal(signal.SIGTERM), 143, id="term"),
    ],
)
def test_an_abort_restores_the_terminal_and_starts_nothing_more(run, east, unique, end, code):
    with run({"a": {"image": "unready"}, "b": {}}, "--yes", parallel=1) as terminal:
        terminal.expect(f"Deployment/{unique}")
        end(terminal)
        assert terminal.wait() == code
        assert terminal.restored
        assert f"east/{unique}-a (Interrupted)" in terminal.scrollback
        assert f"east/{unique}-b (NotStarted)" in terminal.scrollback
    assert east.get("Namespace", f"{unique}-b") is None


def test_with_plain_output_an_answer_typed_ahead_confirms_nothing(run, east, unique):
    with run({"a": {}}, "-o", "plain") as terminal:
        terminal.type(b"y\n")
        terminal.answer("Start? [y/N]", b"\n")
        assert terminal.wait() == 130
        assert "Plan: 1 to install." in terminal.scrollback
    assert east.get("Namespace", f"{unique}-a") is None
