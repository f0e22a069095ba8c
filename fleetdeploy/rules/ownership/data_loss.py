"""What is said about a change's deletions."""

from collections.abc import Iterator, Sequence

from fleetdeploy.model.errors import Failure
from fleetdeploy.model.objects import ObjectRef
from fleetdeploy.model.reasons import Reason
from fleetdeploy.rules.ownership.prune import Deletions, is_volume
from fleetdeploy.rules.text import listed


def concerns(deletions: Deletions, allow_data_loss: bool) -> Iterator[Failure | str | None]:
    yield from (f"{ref} stays, as {why}" for ref, why in deletions.spared.items())
    for ref in deletions.foreign:
        message = f"{ref} is not this release's, and a hook of that name would delete it"
        hint = "Give one of them another name, or set `helm.noHooks`."
        yield Failure(Reason.CONFLICT, message, hint, ref)
    if allow_data_loss:
        yield from (_described(deletions, ref, "will") for ref in deletions.losses)
    elif deletions.losses:
        yield failure(deletions, list(deletions.losses))


def failure(deletions: Deletions, refs: Sequence[ObjectRef]) -> Failure:
    first, *others = refs
    message = _described(deletions, first, "would")
    if others:
        message += f"; data would also go with {listed([str(ref) for ref in others])}"
    hint = f"{_way_to_keep(deletions, first)}, or pass --allow-data-loss."
    return Failure(Reason.DATA_LOSS, message, hint, first)


def left_in_place(ref: ObjectRef) -> str:
    """For the notes of a cleanup."""
    if is_volume(ref):
        return f"{ref} may hold older data, and stays"
    return f"{ref} was there before, or may own older data, and stays"


def _described(deletions: Deletions, ref: ObjectRef, will: str) -> str:
    lost = deletions.losses[ref]
    names = listed([str(each) for each in lost])
    if ref in lost:
        return f"{ref} {will} be deleted, with the data in it"
    if not lost:
        return f"{ref} {will} be deleted, and you may not read which volume claims it owns"
    if ref in (*deletions.pruned, *deletions.replaced):
        return f"{ref} {will} be deleted, and with it {names}, which it owns, and the data in it"
    return f"{ref} {will} shrink, and delete {names} with the data in it"


def _way_to_keep(deletions: Deletions, ref: ObjectRef) -> str:
    if ref in deletions.replaced:
        itself = ref in deletions.losses[ref]
        return "Make it an ordinary object, not a hook" if itself else "Remove the owner reference"
    if ref in deletions.pruned:
        return f"Annotate {ref} with helm.sh/resource-policy=keep"
    return "Set its retention policy's `whenScaled` to Retain"
