"""The parts of a report. They hold untrusted text, and no layout."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from fleetdeploy.model.outcome import State
from fleetdeploy.model.plan import ObjectChange


@dataclass(frozen=True, slots=True)
class Remark:
    """One line that holds for some targets, or for the whole command if it names none."""

    text: str
    targets: Sequence[str] = ()


@dataclass(frozen=True, slots=True)
class Remarks:
    """A list of remarks of one kind."""

    label: str
    """A prefix such as `warning`, for outputs that show no section titles. It can be empty."""
    remarks: Sequence[Remark]

    @classmethod
    def of(cls, label: str, groups: Iterable[tuple[str, Sequence[str]]]) -> list["Remarks"]:
        """Return the list for these texts and their targets, or nothing if there are none."""
        remarks = [Remark(text, targets) for text, targets in groups]
        return [cls(label, remarks)] if remarks else []


@dataclass(frozen=True, slots=True)
class Table:
    """Rows under a header. Only the last column may hold long text."""

    header: Sequence[str]
    rows: Sequence[Sequence[str]]
    digest: Sequence[Remarks] = ()
    """For a table that is too long to read: the same facts, with equal rows merged."""


@dataclass(frozen=True, slots=True)
class Fact:
    """A labelled line, such as the `cause` of a failure or the `next` step."""

    label: str
    text: str
    evidence: Sequence[str] = ()


@dataclass(frozen=True, slots=True)
class Explanation:
    """One failure or conflict, told once for all the targets that have it."""

    title: str
    state: State
    facts: Sequence[Fact]
    targets: Sequence[str] = ()
    """The affected targets. Empty if the title or a fact already names them."""


@dataclass(frozen=True, slots=True)
class Suggestion:
    """Advice, with any pieces of YAML that can be pasted into the inventory."""

    text: str
    snippets: Sequence[str] = ()


@dataclass(frozen=True, slots=True)
class Diff:
    """One change to an object, with the targets that get it."""

    title: str
    change: ObjectChange
    targets: Sequence[str]


Item = Remarks | Table | Explanation | Suggestion | Diff


@dataclass(frozen=True, slots=True)
class Section:
    """The items about one subject. A section with no items is not shown."""

    title: str
    items: Sequence[Item]


@dataclass(frozen=True, slots=True)
class Report:
    """All that a command has to say."""

    title: str
    sections: Sequence[Section]
    verdict: Sequence[str]
    """How it ended, in one line, and then any lines that add to that."""
