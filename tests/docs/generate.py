"""Writes the generated parts of docs/reference/: `python -m tests.docs.generate`."""

import re
import textwrap
from collections import Counter
from enum import Enum
from pathlib import Path

from fleetdeploy.inventory.schema.release_spec import PlaceLayer
from fleetdeploy.inventory.schema.spec import json_schema
from fleetdeploy.model.text import duration
from tests.support.commands import commands

REFERENCE = Path(__file__).parents[2] / "docs/reference"
# The schema has inherited keys first, and a reader wants these.
FIRST = ("name", "chart", "releases", "clusters", "overrides")


def bullet(text, depth=0):
    indent = "  " * depth
    lines = textwrap.wrap(text, 100 - len(indent), break_long_words=False, break_on_hyphens=False)
    return f"{indent}- " + f"\n{indent}  ".join(lines)


class InventoryKeys:
    """Each mapping's keys are listed once, and those of a layer apart from the rest."""

    def __init__(self):
        self.schema = json_schema()
        override = self.schema["$defs"]["OverrideSpec"]["properties"]
        self.layer = {key: override[key] for key in PlaceLayer.keys}
        self.top = self.own_keys(self.schema)
        self.sections = {key: each for key, each in self.top.items() if self.mapping_in(each)}
        # These have a section, so a mention before it must not list them.
        self.listed = [self.own_keys(self.mapping_in(each)) for each in self.sections.values()]

    def mapping_in(self, field):
        """The mapping that the field holds, whether directly, in a list or under names."""
        found = re.search(r"#/\$defs/(\w+)", str(field))
        return self.schema["$defs"][found[1]] if found else {}

    def own_keys(self, mapping):
        keys = mapping.get("properties", {})
        ordered = dict.fromkeys([*(key for key in FIRST if key in keys), *keys])
        return {key: keys[key] for key in ordered if keys[key] != self.layer.get(key)}

    def describe(self, field, required=False):
        text, default = field["description"], field.get("default")
        if "layer" not in text and "values" in self.mapping_in(field).get("properties", {}):
            text += " Each is a [layer](#layers)."
        if default and "90s" in field.get("examples", ()):
            default = duration(default)
        if default:
            shown = ", ".join(default) if isinstance(default, list) else default
            text += f" Default: {'true' if default is True else shown}."
        return f"{text} Required." if required else text

    def bullets(self, keys, required=(), depth=0):
        for key, field in keys.items():
            yield bullet(f"`{key}`: {self.describe(field, key in required)}", depth)
            inner = self.mapping_in(field)
            nested = self.own_keys(inner)
            if not any(nested.items() <= earlier.items() for earlier in self.listed):
                self.listed.append(nested)
                needed = inner.get("required", ()) if len(nested) > 1 else ()
                yield from self.bullets(nested, needed, depth + 1)

    def blocks(self):
        yield "## Top level"
        yield "The top level is a [layer](#layers), and also takes the following keys."
        yield "\n".join(self.bullets({k: v for k, v in self.top.items() if k not in self.sections}))
        for key, field in self.sections.items():
            inner = self.mapping_in(field)
            yield f"### `{key}`"
            yield textwrap.fill(self.describe(field), 100)
            yield "\n".join(self.bullets(self.own_keys(inner), inner.get("required", ())))
        yield "## Layers"
        yield "Any [layer](../guides/set-values.md) can have these keys."
        yield "\n".join(self.bullets(self.layer))


def flag(option):
    """Its line in the reference, which is also what makes two commands' flags the same."""
    kind = option.type_descriptor.annotation
    choices = isinstance(kind, type) and issubclass(kind, Enum)
    value = "|".join(kind) if choices else option.metavar or option.name.upper()
    names = ", ".join(sorted(option.opts, key=len))
    default = f" Default: {option.default}." if option.default else ""
    return f"`{names if option.is_flag else f'{names} {value}'}`: {option.help}{default}"


def command_blocks():
    leaves = {" ".join(words): each for words, each in commands() if not hasattr(each, "commands")}
    flags = {
        name: {flag(p): min(p.opts, key=len) for p in each.params if is_option(p) and not p.hidden}
        for name, each in leaves.items()
    }
    uses = Counter(line for each in flags.values() for line in each)
    for name, command in leaves.items():
        arguments = [p for p in command.params if not is_option(p)]
        usage = [p.metavar if p.required else f"[{p.metavar}]" for p in arguments]
        yield f"## `{' '.join([name, *usage])}`"
        yield textwrap.fill(command.help.split("\n\n")[0], 100)
        lines = [line for line in flags[name] if uses[line] == 1]
        if shared := [short for line, short in flags[name].items() if uses[line] > 1]:
            lines.append(f"[Shared flags](#shared-flags): `{' '.join(shared)}`")
        yield "\n".join(map(bullet, lines))
    shorts = {line: short for each in flags.values() for line, short in each.items()}
    shared = {line: short for line, short in shorts.items() if uses[line] > 1}
    lines = []
    for line in sorted(shared, key=lambda line: list(shared.values()).index(shared[line])):
        takers = ", ".join(f"`{name}`" for name in flags if line in flags[name])
        namesakes = list(shared.values()).count(shared[line]) > 1
        lines.append(f"{line} This is for {takers}." if namesakes else line)
    yield "## Shared flags"
    yield "\n".join(map(bullet, lines))


def is_option(parameter):
    return parameter.opts[0].startswith("-")


def pages():
    """What each page should hold, by its path."""
    parts = {"inventory.md": InventoryKeys().blocks(), "commands.md": command_blocks()}
    for name, blocks in parts.items():
        before, start, rest = (REFERENCE / name).read_text().partition("<!-- generated -->\n")
        after = rest[rest.index("<!-- end -->") :]
        body = "\n\n".join(filter(None, blocks))
        yield REFERENCE / name, f"{before}{start}\n{body}\n\n{after}"


if __name__ == "__main__":
    for path, text in pages():
        path.write_text(text)
