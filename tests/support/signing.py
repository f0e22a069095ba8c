"""A throwaway OpenPGP key for `helm package --sign`. Made here, so that no gpg is needed.

The packets are those of RFC 4880: a version 4 RSA key, a user id, and a self-signature.
"""

import hashlib
import time
from dataclasses import dataclass
from pathlib import Path

from cryptography.hazmat.primitives import hashes
from cryptography.hazmat.primitives.asymmetric import padding, rsa

SIGNER = "Chart Signer"

_SIGNATURE, _SECRET_KEY, _PUBLIC_KEY, _USER_ID = 2, 5, 6, 13
_VERSION, _RSA, _SHA256, _CERTIFICATION = 4, 1, 8, 0x13
_CREATED, _ISSUER, _KEY_FLAGS, _CERTIFY_AND_SIGN = 2, 16, 27, 3


@dataclass
class Keyrings:
    public: Path
    secret: Path


def generate_keyrings(folder):
    key = rsa.generate_private_key(public_exponent=65537, key_size=2048)
    numbers = key.private_numbers()
    created = int(time.time() - 60).to_bytes(4)
    modulus, exponent = numbers.public_numbers.n, numbers.public_numbers.e
    public = bytes([_VERSION, *created, _RSA]) + _integers(modulus, exponent)
    p, q = sorted((numbers.p, numbers.q))
    private = _integers(numbers.d, p, q, pow(p, -1, q))
    secret = public + b"\0" + private + (sum(private) % 2**16).to_bytes(2)

    user = SIGNER.encode()
    identity = _packet(_USER_ID, user) + _packet(_SIGNATURE, _certify(key, public, user, created))
    keyrings = Keyrings(folder / "pubring.gpg", folder / "secring.gpg")
    keyrings.public.write_bytes(_packet(_PUBLIC_KEY, public) + identity)
    keyrings.secret.write_bytes(_packet(_SECRET_KEY, secret) + identity)
    return keyrings


def _certify(key, public, user, created):
    framed_key = b"\x99" + len(public).to_bytes(2) + public
    key_id = hashlib.sha1(framed_key).digest()[-8:]
    facts = bytes([5, _CREATED, *created, 9, _ISSUER, *key_id, 2, _KEY_FLAGS, _CERTIFY_AND_SIGN])
    head = bytes([_VERSION, _CERTIFICATION, _RSA, _SHA256]) + len(facts).to_bytes(2) + facts
    trailer = b"\x04\xff" + len(head).to_bytes(4)
    signed = framed_key + b"\xb4" + len(user).to_bytes(4) + user + head + trailer
    signature = int.from_bytes(key.sign(signed, padding.PKCS1v15(), hashes.SHA256()))
    return head + b"\0\0" + hashlib.sha256(signed).digest()[:2] + _integers(signature)


def _integers(*values):
    return b"".join(
        value.bit_length().to_bytes(2) + value.to_bytes((value.bit_length() + 7) // 8)
        for value in values
    )


def _packet(tag, body):
    return bytes([0xC0 | tag, 0xFF]) + len(body).to_bytes(4) + body
