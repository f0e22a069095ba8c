"""`show` on a real pseudo-terminal, which Textual's headless mode cannot stand in for."""

import json
import termios

import pytest

from tests.tui.pseudo_terminal import PseudoTerminal


@pytest.fixture
def report(tmp_path):
    return tmp_path / "report.json"


def showing(scene, report):
    return PseudoTerminal("tests.tui.on_a_terminal", scene, report)


@pytest.mark.parametrize("scene", ["done", "bad-input"])
def test_it_closes_by_itself_and_restores_the_terminal(scene, report):
    with showing(scene, report) as terminal:
        assert terminal.wait() == 0
        assert terminal.restored
    assert json.loads(report.read_text()) == {"sent": [], "raised": None}


def test_a_burst_of_keys_is_taken_in_order_and_a_stray_byte_is_ignored(report):
    with showing("midway", report) as terminal:
        terminal.expect("rolled-back")
        terminal.type(b"\xff")
        seen = terminal.output.count(b"turn")
        terminal.until(lambda: terminal.output.count(b"turn") > seen + 1)
        terminal.type(b"/europe !xyq\rp\x03\x03\x03")
        assert terminal.wait() == 0
        assert terminal.restored
    assert json.loads(report.read_text())["sent"] == ["Pause", "Stop", "Abort"]


def test_an_exception_is_raised_from_show_and_nothing_of_it_is_printed(report):
    with showing("broken", report) as terminal:
        assert terminal.wait() == 0
        assert terminal.restored
        assert b"hunter2" not in terminal.output
        assert b"Traceback" not in terminal.output
    assert json.loads(report.read_text())["raised"] == "LookupError(7)"


def test_cancelling_show_restores_the_terminal(report):
    with showing("midway", report) as terminal:
        terminal.expect("rolled-back")
        report.with_suffix(".cancel").touch()
        assert terminal.wait() == 0
        assert terminal.restored


def test_show_returns_when_the_terminal_is_closed(report):
    with showing("midway", report) as terminal:
        terminal.expect("rolled-back")
        terminal.hang_up()
        assert terminal.wait() == 0
    assert json.loads(report.read_text())["raised"] is None


def test_a_terminal_that_takes_no_output_does_not_hold_up_the_engine(report):
    turns = report.with_suffix(".turns")
    with showing("midway", report) as terminal:
        terminal.expect("rolled-back")
        termios.tcflow(terminal.slave, termios.TCOOFF)
        for _ in range(50):  # more repaints than Textual's own writer would queue
            terminal.type(b"f")
            goal = turns.stat().st_size + 2
            terminal.until(lambda goal=goal: turns.stat().st_size >= goal)
        termios.tcflow(terminal.slave, termios.TCOON)
        terminal.type(b"x")
        terminal.expect("Abort the run?")
