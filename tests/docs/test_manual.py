"""The manual agrees with the command line, and with itself."""

import re
from pathlib import Path

import pytest

from fleetdeploy.model.outcome import ExitCode
from tests.support.commands import commands

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
REFERENCE = (ROOT / "docs/commands.md").read_text()
OWN_PAGE = {
    "init": "switching",
    "export": "kubernetes-jobs",
    "history": "history",
    "demo": "lab",
    "lab": "lab",
}


def flags(command):
    shown = (each for each in command.params if not each.hidden)
    return {name for each in shown for name in each.opts if name.startswith("--")}


def prose(page):
    return re.sub(r"^ *```.*?^ *```", "", page.read_text(), flags=re.M | re.S)


def anchors(page):
    headings = re.findall(r"^#+ (.*)", prose(page), re.M)
    return {re.sub(r"[^\w -]", "", each).lower().replace(" ", "-") for each in headings}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    broken = []
    for link in re.findall(r"\]\((?!https?:)([^)]+)\)", prose(page)):
        name, _, anchor = link.partition("#")
        goal = page.parent / name if name else page
        if not goal.exists() or (anchor and anchor not in anchors(goal)):
            broken.append(link)
    assert broken == []


def test_the_readme_lists_every_page():
    listed = re.findall(r"\(docs/([\w-]+\.md)", PAGES[0].read_text())
    assert set(listed) == {page.name for page in PAGES[1:]}


def test_every_command_and_flag_is_in_the_manual():
    for words, command in commands():
        own = OWN_PAGE.get(words[0])
        text = REFERENCE + ((ROOT / f"docs/{own}.md").read_text() if own else "")
        assert re.search(rf"`{' '.join(words)}[ `]", REFERENCE), words
        assert flags(command) - set(re.findall(r"--[\w-]+", text)) == set(), words


def test_each_flag_is_listed_with_the_commands_that_take_it():
    rows = re.findall(r"^\| (?:`-\w`, )?`(--[\w-]+)[^|]*\| (`[^|]*)\|", REFERENCE, re.M)
    assert len(rows) > 15
    for flag, listed in rows:
        named = set(re.findall(r"\w+", listed))
        takers = {words[0] for words, command in commands() if flag in flags(command)}
        assert takers - OWN_PAGE.keys() <= named <= takers, flag


def test_every_exit_code_has_a_row():
    assert [int(code) for code in re.findall(r"^\| (\d+) \|", REFERENCE, re.M)] == sorted(ExitCode)
