"""One round of each fault. `python -m tests.faults` plays many."""

from tests.faults.rounds import play
from tests.faults.strikes import FAULTS


def test_one_plain_rerun_converges_after_each_kind_of_fault(tmp_path):
    played = play(range(len(FAULTS)), len(FAULTS), tmp_path)

    assert {each.strike.fault for each in played} == set(FAULTS)
    assert not any(each.problems for each in played), "\n".join(map(str, played))
