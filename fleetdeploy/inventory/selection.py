"""Chooses targets by `--selector`, `--target`, `--release` and `--shard`."""

import re
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import replace

from fleetdeploy.inventory.parse.errors import quoted, suggest
from fleetdeploy.inventory.parse.globs import WILDCARD
from fleetdeploy.model.errors import InputError, Problem
from fleetdeploy.model.fleet import ANY_VALUE, Target
from fleetdeploy.model.options import Selection
from fleetdeploy.model.rollout import Shard
from fleetdeploy.model.target_globs import is_named
from fleetdeploy.model.text import listed
from fleetdeploy.objects import selectors

_LISTING = "`fleetdeploy validate` lists the targets."
_NOTHING_LISTED = Problem(
    "no target matches the selection",
    "Check it against the clusters' names and labels. Live namespaces are found only by a command "
    "that reaches their cluster.",
)


def select(
    targets: Sequence[Target], selection: Selection, *, may_be_empty: bool = False
) -> tuple[Target, ...]:
    """Return the targets that match the selector, any of the globs and any of the keys.

    Each glob must match something, or a typo in one of several would go unnoticed. Raises
    InputError.
    """
    known = {target.key for target in targets if target.key}
    problems = [_no_such_release(key, known) for key in selection.releases if key not in known]
    for glob in dict.fromkeys(selection.globs):
        if not any(is_named(target, glob) for target in targets):
            problems.append(_no_such_target(glob, targets))
    if selection.selector is not None:
        try:
            selectors.parse(selection.selector)
        except selectors.SelectorError as error:
            raise InputError(*problems, Problem(str(error), selectors.SYNTAX)) from None
    if not targets and selection.narrows:
        problems = [_NOTHING_LISTED]
    chosen = tuple(target for target in targets if matches(target, selection))
    if not (chosen or problems):
        problems += _why_empty(targets, selection)
    if problems and not may_be_empty:
        raise InputError(*problems)
    return chosen


def matches(target: Target, selection: Selection) -> bool:
    """Tell whether `select` would take the target."""
    globs, keys = selection.globs, selection.releases
    return (
        (not keys or target.key in keys)
        and (not globs or any(is_named(target, glob) for glob in globs))
        and all(term.matches(target.labels) for term in _terms(selection.selector))
    )


def could_match(labels: Mapping[str, str], selector: str | None, globs: Sequence[str]) -> bool:
    """Tell whether a live namespace of the cluster with these labels could be selected."""
    prefix = f"{labels['cluster']}/"
    starts = (WILDCARD.split(glob)[0] for glob in globs)
    if globs and not any(prefix.startswith(start) or start.startswith(prefix) for start in starts):
        return False
    return all(term.matches(labels) for term in _terms(selector) if is_known(term.key, labels))


def is_known(key: str, cluster_labels: Mapping[str, str]) -> bool:
    """Tell whether a label is known for all live namespaces before the cluster lists them."""
    return key != "namespace" and cluster_labels.get(key) != ANY_VALUE


def _why_empty(targets: Sequence[Target], selection: Selection) -> Iterator[Problem]:
    """Explain an empty selection in which each glob and each key matches something by itself."""
    selector, globs, keys = selection.selector, selection.globs, selection.releases
    if globs and not any(matches(target, replace(selection, selector=None)) for target in targets):
        yield Problem("no target matches both --target and --release", _LISTING)
    elif selector is not None:
        among = ""
        if globs:
            among = " among those of --target"
        elif keys:
            among = " among those of --release"
        cause = f"no target matches the selector {quoted(selector)}{among}"
        yield Problem(cause, _labels_hint(selectors.parse(selector), targets))


def _no_such_release(key: str, known: Collection[str]) -> Problem:
    no_stack = "--release chooses among the `releases` of a stack, and this inventory has none."
    otherwise = f"The keys are {listed(sorted(known), 20)}." if known else no_stack
    return Problem(f"no target is of the release {quoted(key)}", suggest(key, known, otherwise))


def _terms(selector: str | None) -> Sequence[selectors.Requirement]:
    try:
        return selectors.terms(selector)
    except selectors.SelectorError:
        return ()  # `select` reports it.


def _no_such_target(glob: str, targets: Sequence[Target]) -> Problem:
    hint = suggest(glob, (t.id for t in targets), _LISTING)
    if any(target.cluster == glob for target in targets):
        hint = f"For the whole cluster, write '{glob}/*'."
    elif any(target.namespace == glob for target in targets):
        hint = f"For that namespace in every cluster, write '*/{glob}'."
    else:
        hint += " One that is no longer listed is removed with `uninstall --orphans`."
    return Problem(f"no target matches {quoted(glob)}", hint)


def _labels_hint(selector: selectors.Selector, targets: Sequence[Target]) -> str:
    hints = []
    for key in dict.fromkeys(requirement.key for requirement in selector.requirements):
        values = sorted({target.labels[key] for target in targets if key in target.labels})
        hints.append(f"`{key}` is {listed(values)}." if values else f"None has a label `{key}`.")
    return " ".join(hints)


def parse_shard(text: str) -> Shard:
    """Read `I/N`. Raises InputError."""
    found = re.fullmatch(r"([0-9]{1,6})/([0-9]{1,6})", text.strip())
    if not found or int(found[1]) >= int(found[2]):
        raise InputError(
            Problem(
                f"--shard {text!r} is not I/N with I below N",
                "Shards count from 0: two shards are --shard 0/2 and --shard 1/2.",
            )
        )
    return Shard(int(found[1]), int(found[2]))


def clusters_of_shard(shard: Shard, clusters: Sequence[str]) -> frozenset[str]:
    """Return a shard's clusters. They are dealt out by name, so that all shards agree."""
    return frozenset(sorted(set(clusters))[shard.index :: shard.count])
