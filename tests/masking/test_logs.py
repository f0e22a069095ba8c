import pytest

from fleetdeploy.masking.logs import masked

BEGIN, END = "-----BEGIN PRIVATE KEY-----", "-----END PRIVATE KEY-----"


@pytest.mark.parametrize(
    ("log", "shown"),
    [
        ("up\nDB_PASSWORD=correct horse\ndown", "up\nDB_PASSWORD=***\ndown"),
        ("password: swordfish", "password: ***"),
        ("password: swordfish user: ann", "password: ***"),
        ('{"token": "abc", "level": "info"}', '{"token": "***'),
        ("dialing postgres://web:swordfish@db/web", "dialing postgres://web:***"),
        ("via smtp://ann@example.org:swordfish@mail", "via smtp://ann@example.org:***"),
        ("dialing web:swordfish@tcp(db:3306)/web", "dialing web:***"),
        (r'{"msg": "got {\"password\":\"abc\"}"}', r'{"msg": "got {\"password\":\"***'),
        ("DB_PASS=swordfish", "DB_PASS=***"),
        ("passphrase=swordfish", "passphrase=***"),
        ("proxy_pass: backend first pass=2", None),
        (f"{BEGIN}\nMIIE\nAAAA\n{END}\nup", f"{BEGIN} *** {END}\nup"),
        (f"{BEGIN}\nMIIE", f"{BEGIN} *** "),
        ("invalid token: signature has expired", None),
        ('secret "db" not found at https://db:5432/web', None),
    ],
)
def test_what_has_the_shape_of_a_credential_is_hidden(log, shown):
    assert masked(log) == (shown or log)
