"""Parts of secrets are masked, and the ordinary words that lie in a secret are not."""

import base64
import json
import random
import string
import textwrap
from urllib.parse import quote

import pytest

from fleetdeploy.masking.masker import Masker
from fleetdeploy.masking.parts import looks_generated

DSN = "postgres://web:Xk29fjq0PqL7@orders-db.c9akciq32.eu-west-1.rds.amazonaws.com:5432/orders"
ADO = "Server=sql-1.production.corp;Database=customer_orders;User Id=web;Password=Xk29fjq0PqL7"


@pytest.mark.parametrize(
    ("secret", "text", "shown"),
    [
        ("*2470C0C06DEE42FD16", "unknown anchor '2470C0C06DEE42FD16'", "unknown anchor '***'"),
        ("{Zk81qPw7Lm2,x}", 'key "Zk81qPw7Lm2":nil', 'key "***":nil'),
        ("*swordfish", "anchor swordfish", "anchor ***"),
        ("Zk81qPw7Lm2x", "is Zk81qP\n  w7Lm2x!", "is ***\n  ***!"),
        ("Zk81qPw7Lm2x", "host zk81qpw7lm2x", "host ***"),
        ("correct horse battery staple", "saw horse battery", "saw ***"),
        ("correct horse battery staple", "is correct-horse-battery-staple", "is ***"),
        ("correct-horse-battery-staple", 'is ["correct","horse","battery","staple"]', 'is ["***"]'),
        ("p@ssw0rd.and-more1", "got ssw0rd.and", "got ***"),
        ("48151623", "pin: 4.8151623e+07", "pin: ***"),
        ('{"user":"app","pin":48291736}', "app: 4.8291736e+07", "app: ***"),
        ("k9$Z!", "is k9$$Z!", "is ***"),
        ("a&B<9>'x$+/ %Q", "is a&B<9>''x$$+/ %%Q", "is ***"),
        ("DB_PASS=sunflower\nMODE=production", "sunflower in production", "*** in production"),
        ('{"smtpPass": "k9$Z!", "key": "true"}', "k9$Z! is true", "*** is true"),
        ("c3dvcmRmaXNoLTk5", "password swordfish-99", "password ***"),
        (DSN, "login with Xk29fjq0 failed", "login with *** failed"),
        (ADO, "login with 29fjq0PqL7 failed", "login with *** failed"),
        ("redis://:hunter@cache", "AUTH hunter", "AUTH ***"),
        ("https://hooks.example.com/T0AB12CD/x7Yq", "POST /T0AB12CD", "POST ***"),
    ],
)
def test_a_part_is_masked(secret, text, shown):
    assert Masker([secret]).text(text) == shown


@pytest.mark.parametrize(
    ("secret", "text"),
    [
        (DSN, "host: orders-db.c9akciq32.eu-west-1.rds.amazonaws.com:5432"),
        (DSN, "image: postgres:16, url: postgres://web:other@elsewhere/orders"),
        (f"{DSN}?sslmode=verify-full", "sslmode=verify-full"),
        (ADO, "sql-1.production.corp has customer_orders"),
        ("web:Xk29fjq0@tcp(mysql-primary.databases:3306)/shop", "mysql-primary.databases:3306"),
        ("first-password", "DB_PASSWORD, adminPassword and user-password"),
        ("my-production-key-1", "environment: production"),
        ('{"uri": "https://oauth2.googleapis.com/token", "k": "x"}', "oauth2.googleapis.com"),
        ("-----BEGIN PRIVATE KEY-----\nZk81qPw7", "-----BEGIN CERTIFICATE-----"),
        ("1", "terminationGracePeriodSeconds automountServiceAccountToken"),
    ],
)
def test_ordinary_words_within_a_secret_stay(secret, text):
    assert Masker([secret]).text(text) == text


def test_a_targets_name_stays_though_its_secret_has_it():
    masker = Masker(["tenant-00123-Zk81qPw7"])
    masker.exempt(["tenant-00123", "tenant-00124"])

    shown = masker.text("tenant-00123-web, east/tenant-00124, enant-00123-Zk8")

    assert shown == "tenant-00123-web, east/tenant-00124, ***"


def test_a_secret_that_is_added_later_is_masked_in_text_seen_before():
    masker = Masker(["something else"])
    assert masker.text("Zk81qPw7") == "Zk81qPw7"
    masker.add(["Zk81qPw7Lm2x"])
    assert masker.text("Zk81qPw7") == "***"


def test_a_token_is_told_from_the_name_of_a_setting():
    assert all(map(looks_generated, ["sk-4f9a8b7c", "Zk81qPw7Lm2x", "2470C0C06DEE42FD1618"]))
    assert not any(map(looks_generated, ["k8sS3Bucket", "oauth2ClientIDSecret", "tenant-00123"]))


SPELLINGS = {
    "plain": str,
    "upper": str.upper,
    "json": lambda text: json.dumps(json.dumps(text)),
    "url": lambda text: quote(text, safe=""),
    "wrapped": lambda text: "\n  ".join(text[at : at + 5] for at in range(0, len(text), 5)),
    "base64": lambda text: base64.b64encode(f"x:{text}".encode()).decode(),
    "cut base64": lambda text: base64.b64encode(f"user:{text}".encode()).decode()[3:],
    "base64 twice": lambda text: base64.b64encode(base64.b64encode(text.encode())).decode(),
    "base64url": lambda text: base64.urlsafe_b64encode(text.encode()).decode().rstrip("="),
    "mime": lambda text: base64.encodebytes(f"{'x' * 50}{text}".encode()).decode(),
    "base32": lambda text: base64.b32encode(text.encode()).decode(),
    "hex": lambda text: text.encode().hex(),
    "go bytes": lambda text: " ".join(map(str, text.encode())),
    "go syntax": lambda text: ", ".join(map(hex, text.encode())),
}
ALPHABETS = [
    string.ascii_letters + string.digits,
    string.ascii_lowercase,
    string.digits,
    "0123456789abcdef",
    string.ascii_letters + string.digits + "!#$()*,-./:;<=>?@[]^_{|}~",
]


@pytest.mark.parametrize("spelling", SPELLINGS)
def test_any_twelve_characters_are_masked_in_any_spelling(spelling):
    rng = random.Random(spelling)
    for _ in range(300):
        secret = "".join(rng.choices(rng.choice(ALPHABETS), k=rng.randint(16, 200)))
        start = rng.randrange(len(secret) - 15)
        part = secret[start : rng.randint(start + 12, len(secret))]

        shown = Masker([secret]).text(f"« {SPELLINGS[spelling](part)} »")

        assert not any(map(str.isalnum, shown)), (secret, part, shown)


def test_fifteen_characters_of_a_key_are_noticed():
    body = base64.b64encode(random.Random(0).randbytes(1200)).decode().replace("+", "x")
    masker = Masker(["\n".join(textwrap.wrap(body, 64))])

    assert all("***" in masker.text(body[at : at + 15]) for at in range(len(body) - 15))
    assert masker.text(body[64:128]) == "***"
