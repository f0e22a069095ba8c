"""A lab's certificate authority, keys and static tokens."""

import csv
import secrets
from collections.abc import Iterable

from fleetdeploy.lab.layout import LOOPBACK, Folder

ADMIN = "admin"
SPARE_USERS = tuple(f"user-{number}" for number in range(1, 33))
"""Users that have a token, and no rights until a role is bound to them."""


def create(folder: Folder, clusters: Iterable[str]) -> None:
    """Write a new lab's certificates, keys and tokens into its folder."""
    import trustme

    authority = trustme.CA(organization_name="fleetdeploy lab")
    folder.ca_certificate.write_bytes(authority.cert_pem.bytes())
    folder.ca_key.write_bytes(authority.private_key_pem.bytes())
    server = authority.issue_cert(LOOPBACK, "localhost", "kubernetes.default.svc")
    folder.server_identity.write_bytes(server.private_key_and_cert_chain_pem.bytes())
    for cluster in clusters:
        # Each cluster has its own key, so that its service-account tokens work on no other.
        folder.signing_key(cluster).write_bytes(trustme.CA().private_key_pem.bytes())
    rows = [f"{secrets.token_hex(16)},{ADMIN},{ADMIN},system:masters\n"]
    rows += [f"{secrets.token_hex(16)},{user},{user}\n" for user in SPARE_USERS]
    folder.tokens.write_text("".join(rows))


def tokens(folder: Folder) -> dict[str, str]:
    """Return each user's token."""
    return {row[1]: row[0] for row in csv.reader(folder.tokens.read_text().splitlines())}


def client_certificate(folder: Folder, user: str) -> tuple[bytes, bytes]:
    """Issue a client certificate for a user, and return it and its key as PEM."""
    import trustme

    authority = trustme.CA.from_pem(folder.ca_certificate.read_bytes(), folder.ca_key.read_bytes())
    issued = authority.issue_cert("client.invalid", common_name=user, organization_name="lab-users")
    return issued.cert_chain_pems[0].bytes(), issued.private_key_pem.bytes()
