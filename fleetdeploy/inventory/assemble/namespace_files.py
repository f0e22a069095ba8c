"""Reads the list of namespaces from the file or the command that `namespacesFrom` names.

The list is plain data, so no expression in it is filled in.
"""

from collections.abc import Iterator, Sequence
from functools import partial

from fleetdeploy.inventory.parse import files, names
from fleetdeploy.inventory.parse.document import Variables, entries, folded, value_of
from fleetdeploy.inventory.parse.errors import FileLine, ProblemError, Report, suggest
from fleetdeploy.inventory.resolve.resolver import Resolver
from fleetdeploy.inventory.resolve.scope import Scope
from fleetdeploy.inventory.schema.spec import NamespacesFromSpec, NamespaceSpec
from fleetdeploy.objects.helm_yaml import as_text
from fleetdeploy.objects.yaml_nodes import Items, Node, Pairs, Scalar, is_empty
from fleetdeploy.objects.yaml_size import least_rows

_TERRAFORM_WRAPPER = {"sensitive", "type", "value"}
_ERROR_KEYS = {"error", "errors", "errormessage", "message", "msg", "detail"}
_REPLY_KEYS = _ERROR_KEYS | {
    *("code", "status", "statuscode", "ok", "success", "reason", "details", "data", "type"),
    *("title", "path", "timestamp", "requestid", "errorcode", "errordescription", "errortype"),
    *("documentationurl", "kind", "apiversion", "metadata"),
}
_WRAPPER_KEYS = {"data", "items", "results"}
_SHAPES = "Write a list of namespaces, or a map from each namespace to its vars."

_Row = tuple[str, int, Variables]


def read(spec: NamespacesFromSpec, resolver: Resolver, scope: Scope) -> list[NamespaceSpec]:
    """Return the namespaces of the list. Problems go to the report, or are raised."""
    if spec.file:
        path, name = resolver.locate_template(spec.file, scope)
        raw = resolver.content(path, name)
        is_csv = spec.format == "csv" if spec.format else path.suffix.lower() in (".csv", ".tsv")
    else:
        output = resolver.listing(spec.command or (), scope)
        name, raw, is_csv = output.name, output.content, spec.format == "csv"
    parse = partial(_namespaces, raw, name, resolver.report, spec.labels, is_csv=is_csv)
    return resolver.once(("namespaces", name, raw, spec.labels, is_csv), parse)


def _namespaces(
    raw: bytes, name: str, report: Report, label_keys: Sequence[str], *, is_csv: bool
) -> list[NamespaceSpec]:
    if is_csv:
        from fleetdeploy.inventory.parse import spreadsheet  # It takes long to import.

        found = spreadsheet.read(raw, name, report)
    else:
        found = _json_or_yaml_rows(raw, name, report)
    namespaces = []
    for count, (namespace, line, variables) in enumerate(found, 1):
        report.check_target_count(count, line)
        with report.catching(line, entry=namespace):
            names.NAMESPACE.check(namespace)
            labels = _labels(variables, label_keys)
            namespaces.append(NamespaceSpec(line, name=namespace, vars=variables, labels=labels))
    if report.is_full or report.has_problem_in(name):
        return namespaces
    if not namespaces:
        raise ProblemError(
            f"{name} lists no namespace",
            "An empty list is never taken to mean that nothing should run. Check what writes it.",
            topic="empty",
        )
    _check_columns(label_keys, namespaces, name)
    _warn_of_spellings(namespaces, report)
    return namespaces


def _labels(variables: Variables, keys: Sequence[str]) -> dict[str, str]:
    """Return a row's labels. An empty cell sets no label, so the cluster's label applies."""
    labels = {}
    for key in keys:
        value = variables.get(key)
        if value is None or value == "":
            continue
        try:
            labels[key] = names.LABEL_VALUE.check(as_text(value))
        except ProblemError as error:
            raise ProblemError(f"{key}: {error.cause}", error.hint) from None
    return labels


def _check_columns(keys: Sequence[str], rows: Sequence[NamespaceSpec], file: str) -> None:
    """Refuse a label that names no column, as selectors on it would silently match nothing."""
    headings = dict.fromkeys(heading for row in rows for heading in row.vars.values)
    for key in keys:
        if key not in headings and folded(key) not in (rows[0].vars.columns or ()):
            hint = suggest(key, headings, "Add the column, or take it out of `labels`.")
            raise ProblemError(f"{file} has no column `{key}` to make a label of", hint)


def _warn_of_spellings(rows: Sequence[NamespaceSpec], report: Report) -> None:
    """Warn of values of a label that differ only in case, as a selector matches just one."""
    firsts: dict[tuple[str, str], tuple[str, int]] = {}
    warned = set()
    for row in rows:
        for key, value in row.labels.items():
            first, line = firsts.setdefault((key, value.lower()), (value, row.line))
            if value != first and (key, value) not in warned:
                warned.add((key, value))
                cause = f"to a selector, {key}={value} is not the {key}={first} of line {line}."
                report.warn(cause, row.line)


def _json_or_yaml_rows(raw: bytes, name: str, report: Report) -> Iterator[_Row]:
    text = files.yaml_text(raw, name)
    report.check_target_count(least_rows(text), FileLine(1, name))
    root = files.parse_document(text, name)
    if isinstance(root, Scalar):
        hint = f"{_SHAPES} For CSV, add `format: csv`, or end the file's name in .csv."
        raise ProblemError("expected a list or a mapping", hint, root.line)
    if isinstance(root, Items):
        report.check_target_count(len(root.items), root.line)
        for item in root.items:
            with report.catching(item.line):
                yield _list_entry(item, report)
    elif root is not None:
        _check_for_reply(root, report)
        for key, value in entries(root, report).values():
            with report.catching(key.line):
                yield key.text, key.line, _variables(key, value, report)


def _check_for_reply(root: Pairs, report: Report) -> None:
    """Refuse a list that is really an API's error, and warn of keys that suggest an API's reply."""
    only_reply_keys = all(folded(key.text) in _REPLY_KEYS for key, _ in root.pairs)
    hint = "If it is a namespace, write a list whose items have a `namespace` key."
    for key, value in root.pairs:
        word = folded(key.text)
        # A key with a mapping is usually a namespace with its vars. `error` is the exception,
        # because many APIs put a mapping there.
        is_error = word in _ERROR_KEYS and (word == "error" or not isinstance(value, Pairs))
        if is_error and only_reply_keys:
            cause = f"this is an API's reply with `{key.text}`, and not a list of namespaces"
            raise ProblemError(cause, f"Check what writes it. {hint}", key.line)
        if is_error or (word in _WRAPPER_KEYS and isinstance(value, Items)):
            cause = f"`{key.text}` becomes a namespace, but looks like part of an API's reply."
            report.warn(f"{cause} {hint}", key.line)


def _list_entry(item: Node, report: Report) -> _Row:
    if isinstance(item, Scalar) and not is_empty(item):
        return item.text, item.line, Variables()
    if isinstance(item, Pairs):
        values = value_of(item, report, imported=True)
        if isinstance(namespace := values.pop("namespace", None), str | int):
            return str(namespace), item.line, Variables(values, imported=True)
    hint = "Give a name, or a mapping with a `namespace` key, whose other keys become vars."
    raise ProblemError("this item names no namespace", hint)


def _variables(key: Scalar, node: Node, report: Report) -> Variables:
    """Return the vars of one entry of a map from each namespace to its vars."""
    if is_empty(key):
        raise ProblemError("this key is null", files.QUOTE_IT)
    value = value_of(node, report, imported=True)
    if isinstance(value, dict) and value.keys() == _TERRAFORM_WRAPPER:
        hint = f"Name the one to use: terraform output -json {key.text}"
        raise ProblemError("this lists all of Terraform's outputs", hint)
    if key.text == "namespaces" and not isinstance(node, Scalar):
        hint = f"Remove this key. {_SHAPES}"
        raise ProblemError("`namespaces` would be a namespace's name", hint)
    return Variables(value if isinstance(value, dict) else {"value": value}, imported=True)
