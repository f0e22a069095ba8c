"""Chooses targets by `--selector`, `--target`, `--release` and `--shard`."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

from fleetdeploy.inventory.parse.errors import MOST_SUGGESTIONS, quoted, suggest
from fleetdeploy.model.errors import InputError, Problem
from fleetdeploy.model.fleet import ANY_VALUE, Target
from fleetdeploy.model.options import Selection
from fleetdeploy.model.rollout import Shard
from fleetdeploy.model.text import listed
from fleetdeploy.objects import selectors

_SEE_VALIDATE = "`fleetdeploy validate` lists the targets."
_NO_STACK = "--release chooses among the `releases` of a stack, and this inventory has none."
_NO_TARGETS_KNOWN = Problem(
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
    if selection.selector is not None:
        try:
            selectors.parse(selection.selector)
        except selectors.SelectorError as error:
            problem = Problem(str(error), selectors.SYNTAX)
            raise InputError(*_unknown_names(targets, selection), problem) from None
    chosen = tuple(target for target in targets if matches(target, selection))
    if may_be_empty or not selection.narrows:
        return chosen
    if not targets:
        raise InputError(_NO_TARGETS_KNOWN)
    if problems := list(_unknown_names(targets, selection)):
        raise InputError(*problems)
    if not chosen:
        raise InputError(_why_empty(targets, selection))
    return chosen


def matches(target: Target, selection: Selection) -> bool:
    """Tell whether `select` would take the target."""
    if selection.releases and target.key not in selection.releases:
        return False
    if selection.globs and not selection.glob_index.naming(target):
        return False
    return all(term.matches(target.labels) for term in _terms(selection.selector))


def could_select(labels: Mapping[str, str], selection: Selection) -> bool:
    """Tell whether a live namespace of the cluster with these labels could be selected."""
    if selection.globs and not selection.glob_index.may_name(labels["cluster"]):
        return False
    return could_match(labels, selection.selector)


def could_match(labels: Mapping[str, str], selector: str | None) -> bool:
    """Tell whether a live namespace of the cluster with these labels could match a selector."""
    return all(term.matches(labels) for term in _terms(selector) if is_known(term.key, labels))


def is_known(key: str, cluster_labels: Mapping[str, str]) -> bool:
    """Tell whether a label is known for all live namespaces before the cluster lists them."""
    return key != "namespace" and cluster_labels.get(key) != ANY_VALUE


def _terms(selector: str | None) -> Sequence[selectors.Term]:
    try:
        return selectors.terms(selector)
    except selectors.SelectorError:
        return ()  # `select` reports it.


def _unknown_names(targets: Sequence[Target], selection: Selection) -> Iterator[Problem]:
    """Yield a problem for each key and each glob that matches no target."""
    known = {target.key for target in targets if target.key}
    otherwise = f"The keys are {listed(sorted(known), 20)}." if known else _NO_STACK
    for key in selection.releases:
        if key not in known:
            hint = suggest(key, known, otherwise)
            yield Problem(f"no target is of the release {quoted(key)}", hint)
    used = {glob for target in targets for glob in selection.glob_index.naming(target)}
    unused = [glob for glob in dict.fromkeys(selection.globs) if glob not in used]
    for count, glob in enumerate(unused):
        hint = _glob_hint(glob, targets) if count < MOST_SUGGESTIONS else _SEE_VALIDATE
        yield Problem(f"no target matches {quoted(glob)}", hint)


def _glob_hint(glob: str, targets: Sequence[Target]) -> str:
    if any(target.cluster == glob for target in targets):
        return f"For the whole cluster, write '{glob}/*'."
    if any(target.namespace == glob for target in targets):
        return f"For that namespace in every cluster, write '*/{glob}'."
    hint = suggest(glob, (target.id for target in targets), _SEE_VALIDATE)
    return f"{hint} One that is no longer listed is removed with `uninstall --orphans`."


def _why_empty(targets: Sequence[Target], selection: Selection) -> Problem:
    """Explain an empty selection in which each glob and each key matches something by itself."""
    by_name = replace(selection, selector=None)
    if not selection.selector or not any(matches(target, by_name) for target in targets):
        return Problem("no target matches both --target and --release", _SEE_VALIDATE)
    cause = f"no target matches the selector {quoted(selection.selector)}"
    if by_name.narrows:
        cause += " among those of --target" if selection.globs else " among those of --release"
    hints = []
    for key in dict.fromkeys(term.key for term in _terms(selection.selector)):
        values = sorted({target.labels[key] for target in targets if key in target.labels})
        hints.append(f"`{key}` is {listed(values)}." if values else f"None has a label `{key}`.")
    return Problem(cause, " ".join(hints))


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
