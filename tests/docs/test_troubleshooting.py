import re
from pathlib import Path

from fleetdeploy.model.reasons import Reason

PAGE = Path(__file__).parents[2] / "docs/troubleshooting.md"


def test_each_reason_code_has_one_row_with_its_meaning_and_a_next_step():
    rows = re.findall(r"^\| `([A-Z]\w+)` \| \S.* \| \S.* \|$", PAGE.read_text(), re.M)
    assert sorted(rows) == sorted(Reason)
