import pytest


@pytest.mark.parametrize(
    ("top", "own", "expected"),
    [
        ("", "", "create"),
        ("skipCrds: true", "", "skip"),
        ("crds: skip, skipCrds: true", "", "skip"),
        ("skipCrds: true", "crds: apply", "apply"),
        ("crds: apply", "skipCrds: true", "skip"),
        ("crds: apply", "skipCrds: false", "apply"),
        ("crds: skip", "skipCrds: false", "create"),
    ],
)
def test_skip_crds_is_another_way_to_write_crds(files, top, own, expected):
    text = f"name: a\nhelm: {{{top}}}\nreleases: {{db: {{chart: repo/db, helm: {{{own}}}}}}}"
    (target,) = files.load(text).targets
    assert (target.helm.crds, target.helm.skip_crds) == (expected, expected == "skip")


@pytest.mark.parametrize("helm", ["crds: apply, skipCrds: true", "crds: skip, skipCrds: false"])
def test_contradicting_the_two_is_a_mistake(files, helm):
    assert "contradicts" in files.problem(f"helm: {{{helm}}}").cause
