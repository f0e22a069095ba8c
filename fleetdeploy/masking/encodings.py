"""Decodes base64, base32, hex and byte lists in a text, and lists other spellings of secrets.

A run of encoded characters may have been cut anywhere, so it is decoded from each offset at which a
byte could start.
"""

import base64
import re
from collections.abc import Callable, Iterator
from decimal import Decimal

from fleetdeploy.masking.unescaping import Span
from fleetdeploy.objects import helm_yaml

GARBAGE = "\ufffd"
"""Stands for bytes that are not text."""
SHORTEST_DECODED = 12
"""The fewest bytes whose base64 is reliably decoded. Shorter base64 can pass for a word."""

# PEM and MIME wrap their lines at 64 and 76 columns.
_BASE64 = re.compile(
    r"(?<!@)(?=@{11})(?:(?:@{76}|@{64})\r?\n[ \t]*)*@+={0,2}".replace("@", "[A-Za-z0-9+/_-]")
)
_NAME_OR_PATH = re.compile(r"[a-z0-9]*(?:[/_-][a-z0-9]*)+")
_BASE32 = re.compile(r"[A-Z2-7]{13,}=*")
_HEX = re.compile(
    r"[0-9a-fA-F]{12,}|\b(?:(?:0x)?[0-9a-fA-F]{2}(?:, |[ :])){5,}(?:0x)?[0-9a-fA-F]{2}"
)
# This is how Go prints a `[]byte`.
_DECIMAL = re.compile(r"\b(?:\d{2,3}(?:, ?| )){5,}\d{2,3}\b")
_NUMBER = re.compile(r"[-+]?[0-9][0-9a-fA-Fox_.+]{0,40}")
_PRINTED_WITH_EXPONENT = 1_000_000
_LEGIBLE = re.compile(f"[^{GARBAGE}]{{6,}}")


def decoded_runs(text: str) -> Iterator[tuple[Span, str]]:
    """Yield the span of each run of encoded characters, with each text that it may decode to."""
    for pattern, decode in _DECODERS:
        for run in pattern.finditer(text):
            for raw in decode(run[0]):
                if inner := _legible(raw):
                    yield run.span(), inner


def base64_text(coded: str) -> str | None:
    """Decode a value that is nothing but the base64 of a text."""
    try:
        text = base64.b64decode(coded, validate=True).decode()
    except ValueError:
        return None
    return text if "".join(text.split()).isprintable() else None


def base64_forms(raw: bytes) -> Iterator[str]:
    """Yield the base64 of these bytes, alone and at each alignment inside a longer text."""
    yield base64.b64encode(raw).decode()
    # Drop the characters at both ends that also depend on the neighbouring bytes.
    for offset, shared_with_prefix in enumerate((0, 2, 3)):
        encoded = base64.b64encode(bytes(offset) + raw).decode()
        core = encoded[shared_with_prefix : (offset + len(raw)) * 4 // 3]
        # A shorter form would match other text by chance.
        if len(core) >= 6:
            yield core


def number_forms(secret: str) -> set[str]:
    """Return what Helm or a server may print for a secret that it has read as a number."""
    if not _NUMBER.fullmatch(secret):
        return set()
    # YAML takes a leading zero for octal, and a template's `atoi` does not.
    readings = [helm_yaml.load(secret), int(secret) if secret.isdecimal() else None]
    forms = set()
    for number in (reading for reading in readings if isinstance(reading, int)):
        # Helm holds a number as a float, and a field such as a port has only 32 bits.
        for whole in (number, int(float(number))):
            wrapped = (whole + 2**31) % 2**32 - 2**31
            forms |= {str(abs(whole)), str(abs(wrapped))}
        if abs(number) >= _PRINTED_WITH_EXPONENT:
            shortest = Decimal(repr(abs(float(number)))).normalize()
            digits, _, exponent = f"{shortest:e}".partition("e")
            forms.add(f"{digits}e{int(exponent):+03}")
    # Skip forms of one or two digits, which reveal almost nothing and would match everywhere.
    return {form for form in forms if len(form) > 2}


def _legible(raw: bytes) -> str:
    """Decode bytes. If some are not text, keep the longer stretches, each ending in GARBAGE."""
    text = raw.decode(errors="replace")
    if GARBAGE not in text:
        return text
    return "".join(stretch + GARBAGE for stretch in _LEGIBLE.findall(text))


def _from_base64(run: str) -> Iterator[bytes]:
    if _NAME_OR_PATH.fullmatch(run):
        return
    digits = "".join(run.rstrip("=").split()).replace("-", "+").replace("_", "/")
    for start in range(4):
        rest = digits[start:]
        # One digit that is left over holds no whole byte.
        yield base64.b64decode((rest[:-1] if len(rest) % 4 == 1 else rest) + "==")


def _from_base32(run: str) -> Iterator[bytes]:
    digits = run.rstrip("=")
    for start in range(8):
        rest = digits[start:]
        yield base64.b32decode(rest + "A" * (-len(rest) % 8))[: len(rest) * 5 // 8]


def _from_hex(run: str) -> Iterator[bytes]:
    digits = re.sub("0x|[, :]", "", run)
    for rest in (digits, digits[1:]):
        yield bytes.fromhex(rest[: len(rest) // 2 * 2])


def _from_decimal(run: str) -> Iterator[bytes]:
    yield bytes(min(int(number), 255) for number in re.findall(r"\d+", run))


_DECODERS: list[tuple[re.Pattern[str], Callable[[str], Iterator[bytes]]]] = [
    (_BASE64, _from_base64),
    (_BASE32, _from_base32),
    (_HEX, _from_hex),
    (_DECIMAL, _from_decimal),
]
