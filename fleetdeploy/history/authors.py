"""Finds out who runs a command and from which commit, and prepares those details for storage."""

import getpass
import os
from collections.abc import Callable, Mapping
from pathlib import Path
from string import Template

from fleetdeploy.model.record import Author
from fleetdeploy.model.text import printable
from fleetdeploy.system import processes

# From each list, we use the first template whose variables are all set. The order is our own
# variable, GitHub Actions, GitLab, Buildkite, CircleCI, Azure Pipelines, Jenkins, and the Jobs that
# `export` writes.
_ACTORS = (
    "$FLEETDEPLOY_ACTOR",
    "$GITHUB_TRIGGERING_ACTOR",
    "$GITHUB_ACTOR",
    "$GITLAB_USER_LOGIN",
    "$BUILDKITE_BUILD_CREATOR",
    "$CIRCLE_USERNAME",
    "$BUILD_REQUESTEDFOR",
    "$BUILD_USER_ID",
    "Job $FLEETDEPLOY_JOB",
)
_URLS = (
    "$GITHUB_SERVER_URL/$GITHUB_REPOSITORY/actions/runs/$GITHUB_RUN_ID",
    "$CI_JOB_URL",
    "$BUILDKITE_BUILD_URL",
    "$CIRCLE_BUILD_URL",
    "$SYSTEM_COLLECTIONURI$SYSTEM_TEAMPROJECTID/_build/results?buildId=$BUILD_BUILDID",
    "$BUILD_URL",
)
_COMMITS = (
    "$GITHUB_SHA",
    "$CI_COMMIT_SHA",
    "$BUILDKITE_COMMIT",
    "$CIRCLE_SHA1",
    "$BUILD_SOURCEVERSION",
    "$GIT_COMMIT",
)
_GIT_SECONDS = 3
_LONGEST_NAME = 64
_LONGEST_TEXT = 300


async def find(inventory: Path, message: str | None, env: Mapping[str, str]) -> Author:
    """Describe who runs this inventory now. What cannot be found out is left out."""
    commit, dirty = await _git_state(inventory)
    return Author(
        actor=_first(_ACTORS, env) or login_name(),
        message=message,
        # A CI job's image often has no Git, or Git distrusts the owner of the checkout.
        commit=commit or _first(_COMMITS, env),
        dirty=dirty,
        url=_first(_URLS, env),
    )


def fit_to_store(author: Author, mask: Callable[[str], str]) -> Author:
    """Mask each text, and cut it to one short line with no control characters."""

    def fitted(text: str | None, longest: int) -> str | None:
        # Masking comes first, because a secret that has been cut might not be recognised.
        line = printable(" ".join(mask(text or "").split()))
        return f"{line[: longest - 3]}..." if len(line) > longest else line or None

    return Author(
        actor=fitted(author.actor, _LONGEST_NAME),
        message=fitted(author.message, _LONGEST_TEXT),
        commit=fitted(author.commit, _LONGEST_NAME),
        dirty=author.dirty,
        url=fitted(author.url, _LONGEST_TEXT),
    )


def login_name() -> str:
    """Return this user's name, or the id of a user who has none, as in a container."""
    try:
        return getpass.getuser()
    except (KeyError, OSError):
        return str(os.getuid())


def _first(templates: tuple[str, ...], env: Mapping[str, str]) -> str | None:
    for template in map(Template, templates):
        if all(env.get(name, "").strip() for name in template.get_identifiers()):
            return template.substitute(env)
    return None


async def _git_state(inventory: Path) -> tuple[str | None, bool]:
    """Return the commit of the inventory's repository, and whether the tree differs from it.

    Untracked files other than the inventory are ignored, as CI jobs leave plans and reports there.
    """
    path = Path(os.path.realpath(inventory))
    if not any(os.path.lexists(folder / ".git") for folder in path.parents):
        return None, False
    commit = await _git(path.parent, "rev-parse", "--verify", "HEAD")
    if commit is None:
        return None, False
    changes = await _git(path.parent, "status", "--porcelain", "--untracked-files=no")
    tracked = await _git(path.parent, "ls-files", "--", path.name)
    # A tree that Git could not compare in time must not pass for a clean one.
    return commit, changes != "" or not tracked


async def _git(folder: Path, *words: str) -> str | None:
    """Return what a Git command prints, or None if it fails."""
    # Without --no-optional-locks, `status` locks the index, which can fail the user's own Git
    # command.
    args = ["git", "--no-optional-locks", "--literal-pathspecs", *words]
    try:
        result = await processes.run(
            processes.Program(args, timeout=_GIT_SECONDS, max_output=processes.MIB, cwd=folder)
        )
    except processes.StartError:
        return None
    return None if result.failure else result.stdout.decode(errors="replace").strip()
