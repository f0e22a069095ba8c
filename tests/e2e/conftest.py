"""The real command on the lab, with the defaults that users get.

An inventory here sets `name`, `release`, `stateNamespace` or a key of `rollout` only in a test
that needs that setting. Tests stay apart because each one's chart is named `unique`, which is
then also the name of its inventory and of its releases.
"""

from functools import partial

import pytest

from tests.support.charts import write_chart_in


@pytest.fixture
def write_chart(tmp_path, unique):
    return partial(write_chart_in, tmp_path, name=unique)
