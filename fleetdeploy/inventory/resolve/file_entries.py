"""Turns one entry of `valuesFiles` or of `patches` into what a target gets."""

import json
from functools import partial
from pathlib import Path

from fleetdeploy.inventory.parse import document, files, globs, patches, values_files
from fleetdeploy.inventory.parse.errors import ProblemError
from fleetdeploy.inventory.parse.inline_values import InlineValues, compile_values
from fleetdeploy.inventory.resolve.commands import Output
from fleetdeploy.inventory.resolve.expansion import Expansion
from fleetdeploy.inventory.resolve.resolver import Resolver
from fleetdeploy.inventory.schema.layer_spec import FileEntry, PatchSpec, ValuesFileSpec
from fleetdeploy.model.fleet import Patch, PatchBody, ValuesLayer
from fleetdeploy.objects import helm_yaml
from fleetdeploy.objects.yaml_nodes import Pairs, YamlError

# The memory that each value of a patch takes. Unlike Helm values, patches are held parsed.
_BYTES_PER_PATCH_VALUE = 64


def expandable(spec: FileEntry, name: str, resolver: Resolver) -> InlineValues:
    """Return the compiled form of one of the files of an entry with `expand: true`."""
    path, shown = resolver.locate(name, spec.line)

    def compile_file() -> InlineValues:
        root = values_files.expandable_root(files.read_bytes(path, shown), shown)
        if isinstance(spec, PatchSpec):
            compiled = patches.compile_patch(root, resolver.report)
        else:
            compiled = compile_values(values_files.as_values(root, shown), resolver.report)
        resolver.expandable_files.append(compiled)
        return compiled

    return resolver.once((type(spec), shown), compile_file)


def values_of(spec: ValuesFileSpec, expansion: Expansion, *, generate: bool) -> list[ValuesLayer]:
    """Return the entry's values for one target. Problems go to the report.

    Without `generate`, a program with `secret: false` is not run.
    """
    resolver, scope = expansion.resolver, expansion.scope
    catching = partial(resolver.report.catching, spec.line, scope.subject, spec)
    names = [] if spec.name else [""]
    if spec.name:
        with catching():
            names = resolver.matches(spec.name, scope, optional=bool(spec.optional))
    layers = []
    for name in names:
        with catching():
            if spec.command or spec.through:
                layers += _from_program(spec, name, expansion, generate=generate)
            else:
                layers += _from_file(spec, name, expansion)
    return layers


def _from_file(spec: ValuesFileSpec, name: str, expansion: Expansion) -> list[ValuesLayer]:
    resolver = expansion.resolver
    path, shown = resolver.locate(name, spec.line)
    if spec.expand:
        return expansion.layers(expandable(spec, name, resolver), shown)
    return [resolver.once(("values", shown), partial(_plain_file, path, shown, resolver))]


def _from_program(
    spec: ValuesFileSpec, name: str, expansion: Expansion, *, generate: bool
) -> list[ValuesLayer]:
    resolver, secret = expansion.resolver, spec.secret is not False
    if name:
        # Read the file now, so that a missing one is reported even if the program is not run.
        resolver.content(*resolver.locate(name, spec.line))
    if not (secret or generate):
        return []
    command = spec.command or spec.through or ()
    output = resolver.output(command, expansion.scope, globs.expanded(name), secret=secret)
    return [resolver.once(("values", output), partial(_printed, output, resolver, secret=secret))]


def _plain_file(path: Path, name: str, resolver: Resolver) -> ValuesLayer:
    content = values_files.prepare_file(files.read_bytes(path, name), name)
    values_files.warn_of_expressions(content.decode(), name, resolver.report)
    return ValuesLayer(name, content)


def _printed(output: Output, resolver: Resolver, *, secret: bool) -> ValuesLayer:
    content = values_files.prepare_file(output.content, output.name)
    root = files.parse_document(content.decode(), output.name)
    if root is None:
        raise ProblemError(f"{output.name} is empty", "To give no values, print {}.", topic="empty")
    if secret:
        resolver.secrets.update(values_files.secret_leaves(root))
    return ValuesLayer(output.name, content)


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


def _patch_file(spec: PatchSpec, name: str, expansion: Expansion) -> tuple[PatchBody, PatchBody]:
    resolver = expansion.resolver
    if spec.expand:
        return _expanded_patch(expandable(spec, name, resolver), expansion)
    path, shown = resolver.locate(name, spec.line)
    body = resolver.once(("patch", shown), partial(_plain_patch, path, shown, resolver))
    return body, body


def _expanded_patch(patch: InlineValues, expansion: Expansion) -> tuple[PatchBody, PatchBody]:
    """Return a patch's body with its expressions filled in, and as it is written."""
    content = expansion.content(patch, _BYTES_PER_PATCH_VALUE)

    def read() -> PatchBody:
        body: PatchBody = json.loads(content)
        try:
            for number, operation in enumerate(body if isinstance(body, list) else (), 1):
                patches.check_operation(operation, number)
        except ProblemError as error:
            raise ProblemError(error.problem.cause, error.problem.hint, topic="shape") from None
        return body

    once, written = expansion.resolver.once, expansion.written(patch) or content
    return once(("patch", content), read), once(("written", written), partial(json.loads, written))


def _plain_patch(path: Path, name: str, resolver: Resolver) -> PatchBody:
    text = values_files.clean_text(files.read_bytes(path, name), name)
    values_files.warn_of_expressions(text, name, resolver.report)
    root = files.parse_document(text, name) or Pairs(1, [])
    document.locate_in(root, name)
    patches.check_patch(root)
    try:
        body: PatchBody = helm_yaml.construct(root, read_only=True)
    except YamlError as error:
        raise ProblemError(error.cause, "Quote it if it is text.", line=error.line) from None
    return body
