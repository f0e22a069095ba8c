"""Finds the credentials in URLs, in the arguments of programs and in other text."""

import base64
import re
from collections.abc import Iterator, Sequence
from itertools import pairwise
from urllib.parse import SplitResult, unquote, urlsplit

# The user in `ssh://git@host` is a part of the address, because SSH logs in with a key.
_SSH_USER = re.compile(r"(\w+\+)?ssh://[^/?#:@]*@")
_LOGIN = re.compile(r"(?<=://)[^/?#]*@")
_TOKEN_AS_USER = r"[\w-]{20,}"
# The host part looks like the start of a login, and an @ that starts no digest comes after it.
# An @ after the host is harmless in `/@scope`, and before an OCI digest.
_UNCLEAR_LOGIN = re.compile(r"://(?=[^/]*[:?#])[^/?#]*+.*(?<!/)@(?!sha256:)")
# A quote may be escaped, as where a line of JSON holds more JSON.
_QUOTE = r"""(?:\\*["'])?+"""
PRIVATE_KEY_HEADER = "-----BEGIN [A-Z ]*PRIVATE KEY[A-Z ]*-----"
SHAPES = [
    re.compile(pattern)
    for pattern in (
        r"://[^\s/:]*:([^\s/]+)@",
        f"://({_TOKEN_AS_USER})@",
        r":([^\s:]+)@(?:tcp|unix)\(",  # The address of a MySQL server, as Go writes it.
        f"{PRIVATE_KEY_HEADER}()",
        r"^LS0tLS1CRUdJTi(?!BDRVJU)()",  # PEM in base64, unless it is a certificate.
        r"(?i)(?:pass(?:w(?:or)?d|phrase)|(?<=_)(?<!proxy_)(?<!cgi_)pass|pwd|secret|token"
        r"|(?:api|access|account|secret)[_-]?key)"
        f"{_QUOTE}[ \\t]*[=:][ \\t]*{_QUOTE}"
        r"""([^\s"'&;,${/][^\s"'&;,]*)""",
        r"\b(?:Bearer|Basic) ([\w.~+/=-]{16,})",
        r"(?<![\w-])(eyJ[\w-]{8,}\.[\w-]{8,}\.[\w-]+)",
        r"\b((?:gh[pousr]_|github_pat_|glpat-|xox[abprs]-|[sr]k_live_|AKIA|AIza)[\w-]{12,})",
        r"(\$(?:2[aby]|apr1|argon2\w*|[56])\$\S{16,})",
        r"hooks\.slack\.com/(\S+)",
    )
]
"""Patterns of credentials. Group 1 is the secret, or is empty if the whole text is secret."""

# This does not match the shell's `PWD`, which is a folder, or nginx's `proxy_pass`, an address.
PASSWORD_NAME = re.compile(
    r"(?i:pass(w(or)?d|phrase)|(^|[_.-])(?<!proxy.)(?<!cgi.)pass|[_.-]pwd)$|^pwd$|[a-z]P(ass|wd)$"
)
_SECRET_NAME = re.compile(
    r"(token|secret|key|credentials?|dsn|salt|pepper|web_?hook_?url)$"
    r"|(secret|passw(or)?d|token|key)[_.-]?(base|base64|b64|bytes|hash|phrase|string|value)$",
    re.I,
)
_FIELD = re.compile(
    r"""(?<![\w.-])([\w.-]++)["']?[ \t]*+[=:][ \t]*+("[^"\n]*"|'[^'\n]*'|[^\s;,&{}\[\]]+)"""
)


def names_a_secret(name: str) -> bool:
    """Tell whether a key or a variable has a name such as `DB_PASS` or `apiToken`."""
    return bool(PASSWORD_NAME.search(name) or _SECRET_NAME.search(name))


def secret_fields(text: str) -> list[str]:
    """Return the values of fields that are named like secrets, in JSON, YAML or `NAME=value`."""
    return [value.strip("\"'") for name, value in _FIELD.findall(text) if names_a_secret(name)]


def embedded(text: str) -> list[str]:
    """Return the passwords and tokens that a text holds, going by their shape."""
    return [secret for shape in SHAPES for secret in shape.findall(text)]


def split_url(text: str) -> SplitResult | None:
    """Parse a URL. Return None if it has a space, or lacks a scheme, a host or a usable port."""
    try:
        url = urlsplit(text)
        is_complete = url.scheme and url.hostname and url.port != 0
    except ValueError:
        return None
    return url if is_complete and text.isprintable() and " " not in text else None


def url_login(url: SplitResult) -> tuple[str | None, str | None]:
    """Return the user and the password in a URL."""
    if _SSH_USER.match(url.geturl()):
        return None, None
    return url.username and unquote(url.username), url.password and unquote(url.password)


def url_secret(url: SplitResult) -> str | None:
    """Return the password in a URL, or else a token that stands in the place of the user."""
    user, password = url_login(url)
    if not password and user and re.fullmatch(_TOKEN_AS_USER, user):
        return user
    return password


def basic_auth(user: str, password: str) -> str:
    """Return a user and a password as HTTP's Basic authentication encodes them."""
    return base64.b64encode(f"{user}:{password}".encode()).decode()


def without_login(text: str) -> str:
    """Return a URL without its user and password."""
    if _SSH_USER.match(text):
        return text
    return _LOGIN.sub("", text, count=1)


def has_unclear_login(text: str) -> bool:
    """Tell whether a URL may have a password with an unencoded /, ? or # in it.

    `without_login` would leave all or a part of such a password in place.
    """
    return bool(_UNCLEAR_LOGIN.search(text))


def named_values(words: Sequence[str]) -> Iterator[tuple[str, str]]:
    """Yield each name and value among arguments: `--name=value`, `name=value`, `--name value`."""
    for name, equals, value in (word.partition("=") for word in words):
        if equals:
            yield name, value
    yield from (pair for pair in pairwise(words) if pair[0].startswith("-"))
