"""Validates names, so that none can be mistaken for a flag or escape a folder with `..`."""

import re
from dataclasses import dataclass
from urllib.parse import SplitResult

from fleetdeploy.inventory.parse.errors import ProblemError, quoted
from fleetdeploy.masking import credentials
from fleetdeploy.objects import selectors

BUILT_IN_LABELS = ("cluster", "namespace")
WEB_SCHEMES = ("https", "http")

_DNS_LABEL = r"[a-z0-9](?:[a-z0-9-]*[a-z0-9])?"
_LABEL_VALUE = r"[A-Za-z0-9](?:[A-Za-z0-9_.-]*[A-Za-z0-9])?"
_NO_PARENT = r"(?!.*\.\.)"


@dataclass(frozen=True, slots=True)
class NameRule:
    """What one kind of name may look like, and the advice for one that does not."""

    noun: str
    pattern: str
    longest: int
    advice: str

    def allows(self, text: str) -> bool:
        """Tell whether a text is a valid name of this kind."""
        return len(text) <= self.longest and re.fullmatch(self.pattern, text) is not None

    def check(self, text: str, line: int | None = None) -> str:
        """Return the text if it is such a name. Raises ProblemError."""
        if self.allows(text):
            return text
        if not text:
            cause, hint = f"the {self.noun} is empty", self.advice
        elif len(text) > self.longest:
            cause = f"{quoted(text)} is too long for a {self.noun}: {len(text)} characters"
            hint = f"Use at most {self.longest}."
        else:
            cause, hint = f"{quoted(text)} is not a valid {self.noun}", self.advice
        # One expression can give many targets a bad name. The topic reports them as one problem.
        raise ProblemError(cause, hint, line, topic=self.noun)


_ENDS = "with a letter or a digit at each end."

NAMESPACE = NameRule("namespace", _DNS_LABEL, 63, f"Use lower-case letters, digits and -, {_ENDS}")
RELEASE = NameRule(
    "release name",
    rf"{_DNS_LABEL}(?:\.{_DNS_LABEL})*",
    53,
    f"Use lower-case letters, digits, - and dots, {_ENDS}",
)
CLUSTER = NameRule(
    "cluster name",
    rf"{_NO_PARENT}[A-Za-z0-9][A-Za-z0-9_.:/@+-]*",
    253,
    "Start with a letter or a digit, and go on with those and _ . : / @ + -. "
    "The kubeconfig's own name for the cluster can go in `context`.",
)
IDENTIFIER = NameRule("name", _LABEL_VALUE, 63, f"Use letters, digits, - _ and dots, {_ENDS}")
LABEL_KEY = NameRule("label key", selectors.KEY, 317, f"Use letters, digits and _ . / -, {_ENDS}")
LABEL_VALUE = NameRule(
    "label value", selectors.VALUE, 253, "Use letters, digits and _ . : / @ + -."
)
METADATA_KEY = NameRule(
    "key for a label or an annotation",
    rf"(?:(?=.{{1,253}}/){RELEASE.pattern}/)?(?=[^/]{{1,63}}$){_LABEL_VALUE}",
    317,
    "Write `name` or `example.org/name`. The name has up to 63 letters, digits, - _ and dots.",
)
METADATA_LABEL = NameRule("label value", f"(?:{_LABEL_VALUE})?", 63, IDENTIFIER.advice)
VARIABLE = NameRule("name to look up", r"[\w./-]+", 253, "Use letters, digits and _ . / -.")
HEADER = NameRule("header name", r"[A-Za-z0-9][A-Za-z0-9_.-]*", 253, "Use letters, digits and -.")
CHART = NameRule(
    "chart name",
    rf"{_NO_PARENT}[A-Za-z0-9][A-Za-z0-9_./-]*",
    250,
    "Give the chart's name as its repository lists it.",
)
VERSION = NameRule(
    "chart version",
    rf"{_NO_PARENT}[A-Za-z0-9^~<>=!*][A-Za-z0-9^~<>=!*.,+|_ -]*",
    128,
    'Give a version such as 4.3.2, or a range such as "~4.3".',
)
IMPORTED_WORD = NameRule(
    "word for a file name or a command",
    rf"{_NO_PARENT}\w[\w.@:+=,/-]*",
    253,
    "There, a value from a namespacesFrom file must start with a letter or a digit, "
    "and hold only those and _ . @ : + = , / -, without `..`.",
)


def parse_url(
    text: str, what: str, line: int, schemes: tuple[str, ...] = WEB_SCHEMES
) -> SplitResult:
    """Return the parts of a URL that has one of these schemes. Raises ProblemError."""
    if (url := credentials.split_url(text)) and url.scheme in schemes:
        return url
    starts = " or ".join(f"{scheme}://" for scheme in schemes)
    hint = f"It must start with {starts}, name a host, and hold no spaces."
    raise ProblemError(f"{what} is not a valid URL", hint, line, topic=what)
