"""URLs in an inventory. They can hold credentials, so no message repeats one."""

from urllib.parse import SplitResult

from fleetdeploy.inventory.parse.report import Mistake
from fleetdeploy.rules import urls


def parse_url(text: str, what: str, line: int, schemes: tuple[str, ...]) -> SplitResult:
    if (url := urls.split(text)) and url.scheme in schemes:
        return url
    starts = " or ".join(f"{scheme}://" for scheme in schemes)
    raise Mistake(
        f"{what} is not a valid URL",
        f"It must start with {starts}, name a host, and hold no spaces.",
        line=line,
        topic=what,
    )
