"""Masks secret values in the message with which an API server refuses a write.

The server can quote both the object that it was sent and the live object, and a webhook can say
anything about either. So the message is searched for the values themselves, whatever its wording.
"""

import re
from collections.abc import Iterator

from fleetdeploy.masking import likely_secrets, secret_objects
from fleetdeploy.masking.events import Mask
from fleetdeploy.masking.live_values import FREE_FORM
from fleetdeploy.masking.masker import MASK, Masker
from fleetdeploy.model.objects import Json
from fleetdeploy.objects import fields
from fleetdeploy.objects.conditions import section

# The start of a structure in JSON or in Go's syntax, which may itself be in quotes.
_STRUCTURE = re.compile(r'(?<=value: )"?(?:[{\[]|map\[|&?[\w.*\[\]]{1,80}\{)')
_QUOTED_OR_BRACKET = re.compile(r'"(?:[^"\\]|\\.)*+"?|[{}\[\]]', re.S)
# A selector or a list of ports is worth reading. Anything longer is a copy of much of the object.
_LONGEST_STRUCTURE = 200
_ADMISSION_DENIAL = re.compile(r"(denied (?:the )?request:).*", re.S)
# These annotations repeat names and whole manifests, and nobody types them.
_WRITTEN_BY_TOOLS = ("kubectl.kubernetes.io/", "meta.helm.sh/")
_SHORTEST_FREE_FORM = 8


def secret_mask(sent: Json | None, live: Json | None) -> Mask:
    """Return the mask for a refusal about a Secret.

    `sent` or `live` is None if that version is not known. An admission denial is then hidden whole.
    """
    known = [secret for secret in (sent, live) if secret]
    values = {value for secret in known for value in secret_objects.all_values(secret)}
    names = {str(section(secret, "metadata").get("name")) for secret in known}
    masker = Masker(values - names)
    masker.exempt(names)

    def mask(text: str) -> str:
        if sent is None or live is None:
            text = _ADMISSION_DENIAL.sub(rf"\1 {MASK}", text)
        return masker.text(_without_structures(text, longest=0))

    return mask


def object_mask(sent: Json | None, live: Json | None) -> Mask:
    """Return the mask for a refusal about any object other than a Secret.

    It hides only values of the live object. Secrets that we sent are masked later, with all output.
    """
    live = live or {}
    typed = (text for text in _free_form(live) if len(text) >= _SHORTEST_FREE_FORM)
    masker = Masker({*likely_secrets.spotted([live]), *typed} - set(secret_objects.texts(sent)))
    masker.exempt(secret_objects.texts(section(live, "metadata").get("name")))
    return lambda text: masker.text(_without_structures(text, _LONGEST_STRUCTURE))


def _free_form(live: Json) -> Iterator[str]:
    """Yield the values in those fields into which someone may have typed a password."""
    for path, value in fields.scalars(live):
        if not FREE_FORM.isdisjoint(path) and not path[-1].startswith(_WRITTEN_BY_TOOLS):
            yield from secret_objects.texts(value)


def _without_structures(text: str, longest: int) -> str:
    """Mask each structure that the server has quoted, if it is longer than `longest`."""
    pieces, shown_from = [], 0
    while found := _STRUCTURE.search(text, shown_from):
        start, end = found.start(), _end_of_structure(text, found.start())
        pieces += [text[shown_from:start], MASK if end - start > longest else text[start:end]]
        shown_from = end
    return "".join([*pieces, text[shown_from:]])


def _end_of_structure(text: str, start: int) -> int:
    """Return where the structure at `start` ends, or the text's end if it is never closed."""
    depth = 0
    for token in _QUOTED_OR_BRACKET.finditer(text, start):
        if token[0] in ("{", "["):
            depth += 1
        elif token[0] in ("}", "]"):
            depth -= 1
        # The brackets of a Go type, as in `[]byte{1, 2}`, do not end the structure.
        if depth <= 0 and text[token.end() : token.end() + 1] in ("", ":", ",", "]", " ", "\n"):
            return token.end()
    return len(text)
