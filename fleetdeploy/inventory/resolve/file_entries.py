"""Turns one entry of `valuesFiles` or of `patches` into what a target gets."""

import json
from collections.abc import Iterator
from contextlib import suppress
from functools import partial
from pathlib import Path

from fleetdeploy.inventory.parse import document, files, globs, patches, values_files
from fleetdeploy.inventory.parse.errors import Consequence, FileLine, ProblemError
from fleetdeploy.inventory.parse.inline_values import InlineValues, compile_values
from fleetdeploy.inventory.resolve.commands import Output
from fleetdeploy.inventory.resolve.expansion import Expansion
from fleetdeploy.inventory.resolve.resolver import Resolver
from fleetdeploy.inventory.resolve.scope import Scope, is_fixed
from fleetdeploy.inventory.schema.layer_spec import FileEntry, Layer, PatchSpec, ValuesFileSpec
from fleetdeploy.model.fleet import Patch, PatchBody, ValuesLayer
from fleetdeploy.objects.yaml_nodes import Pairs


def documents_of(layer: Layer, resolver: Resolver, scope: Scope) -> Iterator[InlineValues]:
    """Yield the values and patches with expressions that a layer gives to each of its targets."""
    yield from filter(None, (layer.values, *(spec.patch for spec in layer.patches)))
    for spec in layer.file_entries:
        if spec.expand and spec.name and is_fixed(spec.name):
            # A missing file is reported for the layer's targets, and there may be none.
            with suppress(ProblemError, Consequence):
                for name in resolver.matches(spec.name, scope):
                    yield _expandable(spec, *resolver.locate(name, spec.line), resolver)


def values_of(spec: ValuesFileSpec, expansion: Expansion) -> list[ValuesLayer]:
    """Return the entry's values for one target. Problems go to the report."""
    resolver, scope = expansion.resolver, expansion.scope
    catching = partial(resolver.report.catching, spec.line, scope.subject, spec)
    read = _from_program if spec.command or spec.through else _from_file
    layers = []
    with catching():
        names = [""]  # A `command` names no file, and runs once.
        if spec.name:
            names = resolver.matches(spec.name, scope, optional=bool(spec.optional))
        for name in names:
            with catching():
                layers += read(spec, name, expansion)
    return layers


def patches_of(spec: PatchSpec, expansion: Expansion) -> list[Patch]:
    """Return the entry's inline patch, or one for each of its files. Problems go to the report."""
    resolver, scope = expansion.resolver, expansion.scope
    with resolver.report.catching(spec.line, scope.subject, spec):
        template = spec.target.name
        name = resolver.public(template, scope) if template else None
        expansion.lookups.update(template.lookups if template else ())
        bodies = [_expanded_patch(spec.patch, expansion)] if spec.patch else []
        if spec.path:
            found = resolver.matches(spec.path, scope, optional=bool(spec.optional))
            bodies += (_patch_file(spec, file, expansion) for file in found)
        kind, written_name = spec.target.kind, template.written if template else None
        file, line = resolver.report.position(spec.line)
        return [
            Patch(kind, name, body, file, line, written=(kind, written_name, written))
            for body, written in bodies
        ]
    return []


def _expandable(spec: FileEntry, path: Path, name: str, resolver: Resolver) -> InlineValues:
    """Return the compiled form of one of the files of an entry with `expand: true`."""

    def compile_file() -> InlineValues:
        text = values_files.clean_text(files.read_bytes(path, name), name)
        root = document.with_expressions(text, name) or Pairs(FileLine(1, name), [])
        if isinstance(spec, PatchSpec):
            compiled = patches.compile_patch(root, resolver.report)
        else:
            compiled = compile_values(values_files.as_values(root), resolver.report)
        resolver.expandable_files.append(compiled)
        return compiled

    return resolver.once((type(spec), name), compile_file)


def _from_file(spec: ValuesFileSpec, name: str, expansion: Expansion) -> list[ValuesLayer]:
    resolver = expansion.resolver
    path, shown = resolver.locate(name, spec.line)
    if spec.expand:
        return expansion.layers(_expandable(spec, path, shown, resolver), shown)

    def read() -> ValuesLayer:
        content = values_files.prepare_file(files.read_bytes(path, shown), shown)
        values_files.warn_of_expressions(content.decode(), shown, resolver.report)
        return ValuesLayer(shown, content)

    return [resolver.once(("values", shown), read)]


def _from_program(spec: ValuesFileSpec, name: str, expansion: Expansion) -> list[ValuesLayer]:
    resolver, secret = expansion.resolver, spec.secret is not False
    if name:
        # Read the file now, so that a missing one is reported even if the program is not run.
        resolver.content(*resolver.locate(name, spec.line))
    # A program with secret output is skipped by `resolver.output`, if secrets are withheld.
    runs_generators = expansion.selected and resolver.demand.runs_generators
    if not (secret or runs_generators):
        return []
    command = spec.command or spec.through or ()
    output = resolver.output(command, expansion.scope, globs.expanded(name), secret=secret)
    return [resolver.once(("values", output), partial(_printed, output, resolver, secret=secret))]


def _printed(output: Output, resolver: Resolver, *, secret: bool) -> ValuesLayer:
    content = values_files.prepare_file(output.content, output.name)
    root = files.parse_document(content.decode(), output.name)
    if root is None:
        raise ProblemError(f"{output.name} is empty", "To give no values, print {}.", topic="empty")
    if secret:
        resolver.secrets.update(values_files.secret_leaves(root))
    return ValuesLayer(output.name, content)


def _patch_file(spec: PatchSpec, name: str, expansion: Expansion) -> tuple[PatchBody, PatchBody]:
    resolver = expansion.resolver
    path, shown = resolver.locate(name, spec.line)
    if spec.expand:
        return _expanded_patch(_expandable(spec, path, shown, resolver), expansion)

    def read() -> tuple[PatchBody, PatchBody]:
        text = values_files.clean_text(files.read_bytes(path, shown), shown)
        values_files.warn_of_expressions(text, shown, resolver.report)
        root = files.parse_document(text, shown) or Pairs(FileLine(1, shown), [])
        patches.check_patch(root)
        body = patches.data_of(root)
        return body, body

    return resolver.once(("patch", shown), read)


def _expanded_patch(patch: InlineValues, expansion: Expansion) -> tuple[PatchBody, PatchBody]:
    """Return a patch's body with its expressions filled in, and as it is written."""
    content = expansion.content(patch)

    def read() -> PatchBody:
        body: PatchBody = json.loads(content)
        try:
            for number, operation in enumerate(body if isinstance(body, list) else (), 1):
                patches.check_operation(operation, number)
        except ProblemError as error:
            raise ProblemError(error.cause, error.hint, topic="shape") from None
        return body

    once, written = expansion.resolver.once, expansion.written(patch) or content
    return once(("patch", content), read), once(("written", written), partial(json.loads, written))
