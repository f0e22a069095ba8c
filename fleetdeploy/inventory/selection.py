"""`--selector` and `--target`."""

import re
from collections.abc import Sequence
from fnmatch import fnmatchcase

from fleetdeploy.inventory.parse.report import quoted, suggest
from fleetdeploy.model.errors import InputError, Problem
from fleetdeploy.model.fleet import Cluster, Target
from fleetdeploy.rules.objects import selectors
from fleetdeploy.rules.text import listed


def select(
    targets: Sequence[Target],
    selector: str | None,
    globs: Sequence[str],
    *,
    may_be_empty: bool = False,
) -> tuple[Target, ...]:
    """The targets that match the selector and any of the globs, in their order.

    Each glob must match something, or a typo in one of several would go unnoticed.
    """
    problems = []
    chosen = list(targets)
    if globs:
        matches = {g: {t.id for t in targets if fnmatchcase(t.id, g)} for g in globs}
        problems += [_no_such_target(glob, targets) for glob, ids in matches.items() if not ids]
        wanted = set().union(*matches.values())
        chosen = [target for target in chosen if target.id in wanted]
    if selector is not None:
        try:
            parsed = selectors.parse(selector)
        except selectors.SelectorError as error:
            raise InputError(*problems, Problem(str(error), selectors.SYNTAX)) from None
        chosen = [target for target in chosen if parsed.matches(target.labels)]
        if not chosen and not problems:
            scope = " among those of --target" if globs else ""
            cause = f"no target matches the selector {quoted(selector)}{scope}"
            problems.append(Problem(cause, _labels_hint(parsed, targets)))
    if problems and not may_be_empty:
        raise InputError(*problems)
    return tuple(chosen)


def could_match(cluster: Cluster, selector: str | None, globs: Sequence[str]) -> bool:
    """Whether the selection could take a target of this cluster, whose namespaces are unknown."""
    prefix = f"{cluster.name}/"
    starts = (re.split(r"[*?[]", glob)[0] for glob in globs)
    if globs and not any(prefix.startswith(start) or start.startswith(prefix) for start in starts):
        return False
    labels = {**cluster.labels, "cluster": cluster.name}
    try:
        terms = selectors.parse(selector).requirements if selector is not None else ()
    except selectors.SelectorError:
        return True  # `select` reports it.
    return all(term.matches(labels) for term in terms if term.key != "namespace")


def _no_such_target(glob: str, targets: Sequence[Target]) -> Problem:
    hint = suggest(glob, (t.id for t in targets), "`fleetdeploy validate` lists the targets.")
    if any(target.cluster == glob for target in targets):
        hint = f"For the whole cluster, write '{glob}/*'."
    elif any(target.namespace == glob for target in targets):
        hint = f"For that namespace in every cluster, write '*/{glob}'."
    return Problem(f"no target matches {quoted(glob)}", hint)


def _labels_hint(selector: selectors.Selector, targets: Sequence[Target]) -> str:
    hints = []
    for key in dict.fromkeys(requirement.key for requirement in selector.requirements):
        values = sorted({target.labels[key] for target in targets if key in target.labels})
        hints.append(f"`{key}` is {listed(values)}." if values else f"None has a label `{key}`.")
    return " ".join(hints)
