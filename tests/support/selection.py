"""Which tests run, and in what order.

A test that uses a lab's fixture, even through another fixture, is marked `lab` here.

The tests marked `extended` run only on request: with a `-m` that names the mark, or with a path or
`-k` and no `-m`. So `pytest` and `pytest -m "not lab"` both leave them out.

Mark a test `extended` if it plays many rounds, tells a long story, waits out a timeout or starts a
lab. Those that use a fixture for a lab of their own, and most second runs with Helm 3, are marked
here.
"""

import pytest

_OWN_LABS = {"private_lab", "own_lab"}
_LABS = {"lab", *_OWN_LABS}
_HELM_3_IS_EXTENDED = ("tests/e2e/", "tests/helm/")
# These take the command through its life cycle, so plain `pytest` does that with both majors.
_EXCEPT = ("tests/e2e/deploying/test_run.py", "tests/e2e/commands/test_rights.py")

# The long tests go first, so that no worker is left with one when the others have finished.
_FIRST = ("tests/faults/", "tests/sequences/", "tests/released/", "tests/e2e/faults/", "tests/e2e/")


def pytest_configure(config):
    config.addinivalue_line("markers", "lab: needs a lab's API servers")
    config.addinivalue_line("markers", "extended: slow, so left out unless it is asked for")
    option = config.option
    if option.markexpr:
        if "extended" not in option.markexpr:
            option.markexpr = f"({option.markexpr}) and not extended"
    elif not (option.file_or_dir or option.keyword):
        option.markexpr = "not extended"


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    items.sort(key=lambda item: [not item.nodeid.startswith(folder) for folder in _FIRST])
    for item in items:
        if _LABS & {*item.fixturenames}:
            item.add_marker(pytest.mark.lab)
        repeat = helm_of(item) == 3 and item.nodeid.startswith(_HELM_3_IS_EXTENDED)
        if (repeat and not item.nodeid.startswith(_EXCEPT)) or _OWN_LABS & {*item.fixturenames}:
            item.add_marker(pytest.mark.extended)


def helm_of(item):
    """The major version, for a test that runs with each."""
    return item.callspec.params.get("helm_major") if hasattr(item, "callspec") else None
