import pytest

from fleetdeploy.model.reasons import CUT_OFF, Disposition, Reason


@pytest.mark.parametrize(
    ("code", "disposition"),
    [
        ("CrashLoopBackOff", Disposition.UNDO),
        ("HookFailed", Disposition.UNDO),
        ("CheckFailed", Disposition.UNDO),
        ("LooksUnhealthy", Disposition.LEAVE),
        ("Drifted", Disposition.LEAVE),
        ("Forbidden", Disposition.UNKNOWN),
        ("CheckUnknown", Disposition.UNKNOWN),
        ("MachineLimit", Disposition.UNKNOWN),
        ("InternalError", Disposition.UNKNOWN),
    ],
)
def test_only_a_fault_of_the_change_undoes_it(code, disposition):
    assert Reason(code).disposition is disposition


def test_nothing_is_known_of_a_target_that_is_cut_off():
    assert {reason.disposition for reason in CUT_OFF} == {Disposition.UNKNOWN}
