import pytest

from fleetdeploy.masking.credentials import has_unclear_login


@pytest.mark.parametrize(
    ("url", "unclear"),
    [
        ("https://me:ab/cd@example.org/charts", True),
        ("https://me:ab@cd/ef@example.org/charts", True),
        ("https://me:ab@cd?ef@example.org", True),
        ("https://me:ab@cd@example.org/charts", False),
        ("https://me:ab%2Fcd@example.org:8443/charts", False),
        ("git+https://example.org/team/repo@charts?ref=main", False),
        ("https://example.org:8443/@scope/charts", False),
        ("oci://example.org:5000/web@sha256:0123", False),
    ],
)
def test_a_login_is_unclear_if_it_may_go_on_after_the_host_part(url, unclear):
    assert has_unclear_login(url) is unclear
