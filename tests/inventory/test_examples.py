"""The inventories in inventories/, the README and docs/ load."""

import json
import re
from pathlib import Path
from textwrap import dedent

import pytest

from fleetdeploy.inventory.parse import files as reading
from fleetdeploy.inventory.resolve import commands
from fleetdeploy.inventory.schema.spec import json_schema
from fleetdeploy.inventory.source import read
from tests.support.statuses import needs_cel

ROOT = Path(__file__).parents[2]
# Good as a token, a password and a webhook.
STAND_IN = "https://example.org/stand-in"
ESSENTIALS = {
    "chart: ./web\n": {"chart", "releases"},
    "clusters: [a]\n": {"clusters", "include"},
    "namespaces: [a]\n": {"namespaces", "namespacesFrom"},
}
KEYS = json_schema()["properties"].keys()


def is_inventory(text):
    keys = ("(chart|releases)", "(clusters|include)")
    return all(re.search(f"^{key}:", text, re.MULTILINE) for key in keys)


def completed(text):
    """An inventory around the lines that a page shows. None if they are not of an inventory."""
    keys = set(re.findall(r"^(\w+):", text, re.MULTILINE))
    if not keys or not (is_inventory(text) or keys <= KEYS):
        return None
    return text + "".join(line for line, instead in ESSENTIALS.items() if not keys & instead)


def documented():
    for page in [ROOT / "README.md", *sorted(ROOT.glob("docs/**/*.md"))]:
        text = page.read_text()
        for block in re.finditer(r"^ *```ya?ml\n(.*?)^ *```", text, re.MULTILINE | re.DOTALL):
            if inventory := completed(dedent(block[1])):
                line = text.count("\n", 0, block.start()) + 1
                has_rules = re.search(r"\bhealth:.*\brules:", inventory, re.DOTALL)
                marks = [needs_cel] if has_rules else []
                yield pytest.param(inventory, id=f"{page.name}:{line}", marks=marks)


EXAMPLES = [p for p in sorted(ROOT.glob("inventories/**/*.yaml")) if is_inventory(p.read_text())]


def set_variables(text, monkeypatch):
    for name in re.findall(r"\benv(?:\.|: *)([A-Z][A-Z0-9_]*)", text):
        value = STAND_IN
        if re.search("VERSION|TAG", name):
            value = "1.0.0"
        elif re.search("(^|_)CA($|_)", name):
            value = "-----BEGIN CERTIFICATE-----"
        monkeypatch.setenv(name, value)


def stand_in(name, inventory):
    """The content of a file, or the output of a command, that a page only names."""
    row = dict.fromkeys(re.findall(r"\{\{ *vars\.(\w+)", inventory), "1") | {"namespace": "a"}
    if name == "clusters/a.yaml":
        return "clusters: [{name: a, namespaces: [a]}]"
    if name.endswith(".kubeconfig"):
        context = {"name": "a", "context": {"cluster": "a"}}
        cluster = {"name": "a", "cluster": {"server": STAND_IN}}
        return json.dumps({"contexts": [context], "clusters": [cluster]})
    if name.endswith(".csv"):
        return f"{','.join(row)}\n{','.join(row.values())}\n"
    if re.search(rf"namespacesFrom:\s*\{{?\s*file: *\S*{re.escape(name)}", inventory):
        return json.dumps([row])
    return "{}" if re.search(r"\.(ya?ml|json|jsonnet)\b", name) else STAND_IN


@pytest.mark.parametrize("path", EXAMPLES, ids=lambda path: str(path.relative_to(ROOT)))
def test_an_example_loads_without_a_warning(path, monkeypatch):
    set_variables(path.read_text(), monkeypatch)
    inventory = read(path).inventory()
    assert inventory.targets
    assert inventory.warnings == ()


@pytest.mark.parametrize("text", documented())
def test_an_inventory_in_the_manual_loads(text, files, monkeypatch):
    set_variables(text, monkeypatch)
    if "include:" in text:
        files.write("clusters/a.yaml", "")
    for local in re.finditer(r"\bchart: *(\./[^\s,}]+)", text):
        files.write(local[1] if local[1].endswith(".tgz") else f"{local[1]}/Chart.yaml", "")
    monkeypatch.setattr(
        reading,
        "read_bytes",
        lambda path, name: (text if path == files.path else stand_in(name, text)).encode(),
    )
    monkeypatch.setattr(
        commands, "output_of", lambda words, *_: stand_in(" ".join(words), text).encode()
    )
    source = read(files.path)
    live = {cluster.name: {"found": {}} for cluster, _ in source.live_queries}
    assert source.inventory(live).targets
