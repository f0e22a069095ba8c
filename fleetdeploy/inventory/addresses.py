"""URLs in an inventory. They can hold credentials, so no message repeats one."""

from urllib.parse import SplitResult, urlsplit

from fleetdeploy.inventory.report import Mistake


def parse_url(text: str, what: str, line: int, schemes: tuple[str, ...]) -> SplitResult:
    try:
        url = urlsplit(text)
        is_clean = text.isprintable() and " " not in text
        if is_clean and url.scheme in schemes and url.hostname and url.port != 0:
            return url
    except ValueError:
        pass
    starts = " or ".join(f"{scheme}://" for scheme in schemes)
    raise Mistake(
        f"{what} is not a valid URL",
        f"It must start with {starts}, name a host, and hold no spaces.",
        line=line,
        topic=what,
    )
