import signal

import pytest

from fleetdeploy.model.outcome import ExitCode
from fleetdeploy.system.signals import Signalled, raising_on_signals


@pytest.fixture
def on_hangup():
    before = signal.getsignal(signal.SIGHUP)
    yield lambda handler: signal.signal(signal.SIGHUP, handler)
    signal.signal(signal.SIGHUP, before)


def test_a_closed_terminal_lets_blocking_code_clean_up(on_hangup):
    on_hangup(lambda *_: None)
    with pytest.raises(Signalled) as raised, raising_on_signals():
        signal.raise_signal(signal.SIGHUP)
    assert raised.value.code is ExitCode.INTERRUPTED


def test_under_nohup_a_closed_terminal_is_still_ignored(on_hangup):
    on_hangup(signal.SIG_IGN)
    with raising_on_signals():
        assert signal.getsignal(signal.SIGHUP) is signal.SIG_IGN
