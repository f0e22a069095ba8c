"""Lays out what `template` prints, and writes its file for each target."""

import hashlib
import json
import os
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from functools import lru_cache
from pathlib import Path
from urllib.parse import quote

from fleetdeploy.masking.masker import Masker
from fleetdeploy.model.errors import InputError, Problem
from fleetdeploy.model.fleet import Target
from fleetdeploy.model.options import Rendered
from fleetdeploy.model.outcome import Outcome, State
from fleetdeploy.model.plan import Action
from fleetdeploy.model.text import listed, readable
from fleetdeploy.objects import helm_yaml
from fleetdeploy.output.layout import Lines, one_line, paragraphs
from fleetdeploy.output.text import item_lines
from fleetdeploy.release.applied import masked
from fleetdeploy.report.document import Remarks
from fleetdeploy.report.failures import explain_failure
from fleetdeploy.report.grouping import group_failures, group_remarks
from fleetdeploy.system.files import write_whole

_MARK = "# Written by `fleetdeploy template`, which replaces it unless it is edited. sha256:"


def stream(rendered: Rendered, mask: Callable[[str], str] | None) -> str:
    """Write a target's objects as YAML documents. Without a `mask`, secrets are shown too."""
    heading = _comment(f"Target: {rendered.target.id}")
    documents = []
    for manifest in rendered.manifests:
        source = mask(manifest.source) if mask else manifest.source
        fields = masked(manifest, mask) if mask else manifest.body
        body = "".join(_field_as_yaml(json.dumps({key: value})) for key, value in fields.items())
        documents.append(f"---\n{heading}{_comment(f'Source: {source}') if source else ''}{body}")
    return "".join(documents) or _comment(f"Target: {rendered.target.id} has no objects")


# Writing YAML is slow, and apart from `metadata` most fields are the same for every target.
@lru_cache(maxsize=1024)
def _field_as_yaml(field_as_json: str) -> str:
    text = helm_yaml.dump(json.loads(field_as_json))
    # After a string that ends in empty lines, YAML adds `...`, which would end the document.
    return text.removesuffix("...\n") if text.endswith("\n...\n") else text


def warning_lines(general: Iterable[str], found: Sequence[Rendered], masker: Masker) -> Lines:
    """Lay out the general warnings, and then those about the rendered targets."""
    lines = [f"warning: {masker.text(warning)}" for warning in general]
    remarks = (
        (rendered.target.id, masker.text(text)) for rendered in found for text in rendered.warnings
    )
    return lines + item_lines(Remarks("warning", group_remarks(remarks)))


def failure_report(found: Sequence[Rendered], masker: Masker) -> Lines:
    """Explain why targets could not be rendered, once for each cause."""
    outcomes = (Outcome(r.target.id, Action.NONE, State.BLOCKED, failure=r.failure) for r in found)
    groups = group_failures(readable(masker.deep(outcome)) for outcome in outcomes)
    return paragraphs(item_lines(explain_failure(group, "Not rendered")) for group in groups)


def _comment(text: str) -> str:
    """Write a YAML comment, escaping the characters that YAML does not allow."""
    return f"# {one_line(text).encode('ascii', 'backslashreplace').decode()}\n"


def path_of(folder: Path, target: Target) -> Path:
    """Return the path of a target's file. It is unique, since a namespace has no dots."""
    name = ".".join(filter(None, (target.namespace, target.key, "yaml")))
    return folder / quote(target.cluster, safe="@") / name


def save(files: Mapping[Path, str], *, private: bool) -> None:
    """Write the files. Raise InputError before any write if that would overwrite a user's file."""
    try:
        foreign = [str(path) for path in files if os.path.lexists(path) and not _is_ours(path)]
        if foreign:
            cause = f"template did not write {listed(foreign)}, or it has been edited since"
            raise InputError(Problem(cause, "Move that away, or choose another --output-dir."))
        for path, text in files.items():
            write_whole(path, f"{_mark(text.encode())}\n{text}", 0o600 if private else 0o666)
    except OSError as error:
        cause = f"cannot write {error.filename or 'the manifests'}: {error.strerror}"
        raise InputError(Problem(cause, "Choose another --output-dir.")) from None


def left_over(folder: Path, written: Iterable[Path]) -> list[str]:
    """List the stale files that an earlier `template` wrote, which a policy tool would read too."""
    return [str(p) for p in sorted(set(folder.glob("*/*.yaml")) - set(written)) if _is_ours(p)]


def _is_ours(path: Path) -> bool:
    """Tell whether `template` wrote a file, and nobody has edited it since."""
    if path.is_file() and not path.is_symlink():
        with suppress(OSError):
            first, _, content = path.read_bytes().partition(b"\n")
            return first == _mark(content).encode()
    return False


def _mark(content: bytes) -> str:
    return _MARK + hashlib.sha256(content).hexdigest()[:16]
