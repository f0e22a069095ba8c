"""The parts of a report. They hold untrusted text, and no layout."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from fleetdeploy.model.outcome import State
from fleetdeploy.model.plan import ObjectChange

Remark = tuple[str, Sequence[str]]
"""A line, and the targets for which it holds. With no targets, it is about the whole command."""


@dataclass(frozen=True, slots=True)
class Remarks:
    """A list of remarks of one kind. It is false if it is empty."""

    label: str
    """A prefix such as `warning`, for outputs that show no section titles. It can be empty."""
    remarks: Sequence[Remark]

    def __bool__(self) -> bool:
        return bool(self.remarks)


@dataclass(frozen=True, slots=True)
class Table:
    """Rows under a header. It is false if it has no rows. Only the last column may be long."""

    header: Sequence[str]
    rows: Sequence[Sequence[str]]
    digest: Sequence[Remark] = ()
    """For a table that is too long to read: the same facts, with equal rows merged."""

    def __bool__(self) -> bool:
        return bool(self.rows)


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

    change: ObjectChange
    targets: Sequence[str]


Item = Remarks | Table | Explanation | Suggestion | Diff

Sections = Mapping[str, Sequence[Item]]
"""The items about each subject, by its title. Empty items and sections are not shown."""


@dataclass(frozen=True, slots=True)
class Report:
    """A command's report: a title, sections and a verdict."""

    title: str
    sections: Sections
    verdict: Sequence[str] = ()
    """How it ended, in one line, and then any lines that add to that."""


def items_of(sections: Sections) -> list[Item]:
    """Return the items to show, for an output that has no section titles."""
    return [item for items in sections.values() for item in items if item]
