import pytest

from fleetdeploy.cli.session import run_id
from fleetdeploy.release.labels import label_value


@pytest.mark.parametrize(
    ("given", "expected"),
    [("v1.2_try-1", "v1.2_try-1"), ("a" * 63, "a" * 63), ("a" * 63 + "/ #", "a" * 63)],
)
def test_an_id_that_fits_only_loses_its_unsafe_characters(given, expected):
    assert run_id(given) == expected


def test_long_ids_that_differ_only_at_the_end_are_different_runs():
    ids = {run_id(f"{'pipeline.' * 7}{attempt}") for attempt in range(100)}
    assert len(ids) == 100
    assert all(len(found) == 63 and found.startswith("pipeline." * 5) for found in ids)


def test_the_shards_of_an_exported_job_agree_on_an_id_that_is_a_valid_label():
    given = f"{'n' * 40}-0123abcd-5f0c1c9e-7d0b-4c57-9a53-0e6f3f1b2a44"
    assert run_id(given) == label_value(run_id(given))
