"""Reads commands and flags out of `--help`."""

import re


def commands(text):
    return re.findall(r"^  ([a-z-]+)", text.partition("\nCommands:\n")[2], re.M)


def flags(text):
    """Each spelling, with None for a switch, a list for a choice, and otherwise "value"."""
    found = {}
    for spellings, value in re.findall(r"^  (-[\w-]+(?:(?:, | / )-[\w-]+)*)( \S+)?", text, re.M):
        choices = value.strip(" <>[]").split("|")
        takes = choices if len(choices) > 1 else "value" if value else None
        found |= dict.fromkeys(re.split(", | / ", spellings), takes)
    return found
