"""Encodes a saved plan as JSON, and carries its flags over to its run."""

import json
from dataclasses import asdict, replace
from functools import cache

from pydantic import ConfigDict, TypeAdapter
from pydantic.alias_generators import to_camel

from fleetdeploy.inventory import selection
from fleetdeploy.model.digests import digest
from fleetdeploy.model.errors import InputError, Problem
from fleetdeploy.model.options import Consent, PlanOptions, RunOptions, Selection, UninstallOptions
from fleetdeploy.model.saved_plan import SavedFlags, SavedPlan

_KIND = "FleetdeployPlan"
_FORMAT = 1


@cache
def _adapter() -> TypeAdapter[SavedPlan | None]:
    # pydantic takes no `config` for a bare dataclass, but it does for a union.
    return TypeAdapter(SavedPlan | None, config=ConfigDict(alias_generator=to_camel))


def encode(plan: SavedPlan) -> str:
    """Return a plan as JSON, with its format version and a checksum."""
    fields = _adapter().dump_python(plan, mode="json", by_alias=True, exclude_defaults=True)
    body = {"kind": _KIND, "formatVersion": _FORMAT, **fields}
    return json.dumps({**body, "checksum": digest(body)}, indent=2) + "\n"


def is_plan(start: bytes) -> bool:
    """Tell whether a file starts like a saved plan, even if it is damaged further on."""
    return f'"kind": "{_KIND}"'.encode() in start


def decode(content: bytes) -> SavedPlan:
    """Parse and verify a saved plan.

    Raises ValueError. Its message, such as "is damaged", is meant to follow the file's name, and
    quotes none of the file's content.
    """
    try:
        body = json.loads(content)
    except (ValueError, RecursionError):
        raise ValueError("is damaged" if is_plan(content) else "is not a saved plan") from None
    if not isinstance(body, dict) or body.get("kind") != _KIND:
        raise ValueError("is not a saved plan")
    version = body.get("formatVersion")
    if isinstance(version, int) and version > _FORMAT:
        raise ValueError(f"has format {version}, which needs a newer fleetdeploy")
    if body.pop("checksum", None) != digest(body):
        raise ValueError("is damaged, or has been edited")
    try:
        plan = _adapter().validate_python(body)
    except ValueError:
        raise ValueError("is damaged") from None
    assert plan
    return plan


def flags_of(options: PlanOptions | RunOptions | UninstallOptions) -> SavedFlags:
    """Return the flags that a plan keeps for its run."""
    selection, consent, shard = options.selection, options.consent, options.selection.shard
    return SavedFlags(
        selector=selection.selector,
        target=tuple(sorted(set(selection.globs))),
        release=tuple(sorted(set(selection.releases))),
        shard=f"{shard.index}/{shard.count}" if shard else None,
        recover_pending=consent.recover_pending,
        adopt=consent.adopt,
        allow_data_loss=consent.allow_data_loss,
        reapply=not isinstance(options, UninstallOptions) and options.reapply,
        orphans=isinstance(options, UninstallOptions) and options.orphans,
        ignore_requires=consent.ignore_requires,
    )


def flag_words(flags: SavedFlags) -> dict[str, str]:
    """Return each flag that is set, as it is typed, by its field's name."""
    found = {}
    for name, given in asdict(flags).items():
        flag = f"--{name.replace('_', '-')}"
        if given is True:
            found[name] = flag
        elif given:
            values = given if isinstance(given, tuple) else [given]
            found[name] = " ".join(f"{flag} {value}" for value in values)
    return found


def with_saved_flags(
    saved: SavedPlan, options: RunOptions | UninstallOptions
) -> RunOptions | UninstallOptions:
    """Return the options of a command with the saved plan's flags applied.

    Raises InputError if the options ask for something that was not reviewed.
    """
    command = saved.command
    if command != options.command:
        cause = f"{options.plan} is a plan for `{command}`, and not for `{options.command}`"
        raise InputError(Problem(cause, f"Apply it with `fleetdeploy {command} --plan`."))
    flags, made_with = saved.flags, flag_words(saved.flags)
    # These flags may differ from the saved ones. Resuming can need --recover-pending, and --shard
    # may split a plan that was saved without it.
    may_differ = {"recover_pending"} if flags.shard else {"recover_pending", "shard"}
    problems = [
        Problem(
            f"{typed} contradicts the saved plan, which was made "
            + (f"with {made_with[name]}" if name in made_with else "without it"),
            "Leave the flag out, as the plan brings its own, or save a new plan with it.",
        )
        for name, typed in flag_words(flags_of(options)).items()
        if name not in may_differ and typed != made_with.get(name)
    ]
    if problems:
        raise InputError(*problems)
    shard = selection.parse_shard(flags.shard) if flags.shard else options.selection.shard
    recover_pending = flags.recover_pending or options.consent.recover_pending
    options = replace(
        options,
        selection=Selection(flags.selector, flags.target, flags.release, shard),
        consent=Consent(recover_pending, flags.adopt, flags.allow_data_loss, flags.ignore_requires),
        saved=saved,
    )
    if isinstance(options, UninstallOptions):
        return replace(options, orphans=flags.orphans)
    return replace(options, reapply=flags.reapply)
