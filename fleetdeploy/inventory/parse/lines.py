"""Line numbers that know their file. A plain number is a line of the inventory itself."""

import posixpath
from typing import Self


class IncludedLine(int):
    """It goes wherever a line goes, so each mistake and each path finds the file that it is in."""

    file: str
    """For messages."""
    folder: str
    """As the inventory would name it."""

    def __new__(cls, number: int, file: str = "", folder: str = "") -> Self:
        line = super().__new__(cls, number)
        line.file, line.folder = file, folder
        return line


def file_of(line: int | None, inventory: str) -> str:
    return line.file if isinstance(line, IncludedLine) else inventory


def folder_of(line: int) -> str:
    return line.folder if isinstance(line, IncludedLine) else ""


def from_inventory(name: str, line: int) -> str:
    """How the inventory itself would name a file that is named on this line."""
    return name if name.startswith("~") else posixpath.join(folder_of(line), name)


def mention(line: int, seen_from: int, inventory: str) -> str:
    file = file_of(line, inventory)
    return f"line {line}" if file == file_of(seen_from, inventory) else f"line {line} of {file}"
