"""Gives expressions their values. Each file is read once, and each command is run once."""

import glob
import os
import shlex
import sys
from collections.abc import Callable, Hashable, Sequence
from functools import partial
from pathlib import Path
from typing import Any, NoReturn, TypeVar, cast

from fleetdeploy.inventory.parse import expressions, files, globs, names
from fleetdeploy.inventory.parse.errors import (
    Consequence,
    ProblemError,
    Report,
    folder_of,
    quoted,
    relative_to_inventory,
)
from fleetdeploy.inventory.parse.expressions import Lookup, Template
from fleetdeploy.inventory.parse.inline_values import InlineValues
from fleetdeploy.inventory.resolve import commands
from fleetdeploy.inventory.resolve.commands import Output
from fleetdeploy.inventory.resolve.demand import EVERYTHING, Demand, Effort
from fleetdeploy.inventory.resolve.scope import Scope, unset_variable
from fleetdeploy.inventory.schema.layer_spec import SecretSpec
from fleetdeploy.masking.former_secrets import undeclared
from fleetdeploy.objects.helm_yaml import as_text

T = TypeVar("T")


class Resolver:
    """Resolves expressions, files, commands and secrets, and remembers the results.

    Its methods raise ProblemError or Consequence, and InputError at a limit.
    """

    def __init__(self, inventory: Path, demand: Demand = EVERYTHING) -> None:
        self.inventory = inventory
        self.demand = demand
        self.report = Report(str(inventory))
        self.secrets = self.report.secrets
        self.expandable_files: list[InlineValues] = []
        self._globs = globs.Globs(inventory.absolute().parent)
        self._results: dict[Hashable, Any] = {}
        self._failed_commands: set[Sequence[Template]] = set()

    def once(self, key: tuple[object, ...], produce: Callable[[], T]) -> T:
        """Call `produce` once for each key, and cache its result or its ProblemError."""
        if key not in self._results:
            try:
                self._results[key] = produce()
            except ProblemError as error:
                self._results[key] = error
        if isinstance(result := self._results[key], ProblemError):
            raise result.with_traceback(None)
        return cast(T, result)

    def value(self, part: str | Lookup, scope: Scope) -> Any:
        """Return the value of one part of a template, which may be null, a list or a mapping."""
        if isinstance(part, str):
            return part
        value = scope.find(part)
        if value is None and not scope.is_null(part):
            if part.name in self.report.unread_keys:
                raise Consequence
            if part.root == "env" and scope.effort is not Effort.REQUIRE:
                self._leave_out(scope.undefined_error(part), None, scope)
            raise scope.undefined_error(part, suggesting=not self.report.is_full)
        if part.root == "env":
            # Python decodes invalid bytes to surrogates, which do not survive this round trip.
            if value.encode(errors="replace").decode() != value:
                raise ProblemError(f"`{part}` is not valid UTF-8", "Encode binary data in base64.")
            self.secrets.update(undeclared({part.name: value}))
        return self.secret(value, scope) if part.root == "secrets" else value

    def text(self, template: Template, scope: Scope) -> str:
        """Return a template's text. Targets that agree share one object."""
        parts = self.parts(template, scope)
        if len(parts) == 1:
            return parts[0]

        def join() -> str:
            text = "".join(parts)
            self.report.count_expanded(sys.getsizeof(text), template.line)
            return text

        return self.once(("joined", parts), join)

    def parts(self, template: Template, scope: Scope) -> tuple[str, ...]:
        """Return the text of each part of a template. The total must fit the file size limit."""
        texts = []
        for part in template.parts:
            text = part if isinstance(part, str) else self._text_of(part, template.line, scope)
            if text is not None:
                texts.append(text)
        if len(texts) < len(template.parts):
            raise Consequence
        if sum(map(len, texts)) > files.MAX_BYTES:
            cause = f"with its expressions filled in, this is over {files.MAX_BYTES >> 20} MiB"
            self.report.refuse(ProblemError(cause, "That is the limit.", template.line))
        return tuple(texts)

    def _text_of(self, lookup: Lookup, line: int, scope: Scope) -> str | None:
        """Return the text of one expression. Problems go to the report, so that all are shown."""
        with self.report.catching(line, scope.subject):
            value = self.value(lookup, scope)
            if value is None:
                what = "null"
                hint = 'Give it a value. For an empty text, write "".'
            elif isinstance(value, list | dict):
                what = "a list or a mapping"
                hint = "It can only stand alone, as a whole inline value."
            else:
                return as_text(value)
            cause = f"`{lookup}` is {what}, and text is needed here"
            raise ProblemError(cause, hint, topic=str(lookup))
        return None

    def setting(
        self, template: Template | None, scope: Scope, rule: names.NameRule | None = None
    ) -> str | None:
        """Return a setting's public text, or None if it has none. Problems go to the report."""
        if template:
            with self.report.catching(template.line, scope.subject, template):
                text = self.public(template, scope)
                return rule.check(text) if rule else text
        return None

    def public(self, template: Template, scope: Scope) -> str:
        """Return text that others may see, such as a name or a path, and refuse secrets in it."""
        self.refuse_secrets(template, scope)
        return self.text(template, scope)

    def refuse_secrets(self, template: Template, scope: Scope) -> None:
        """Raise a ProblemError if the template reads a secret's variable through `env`."""
        for lookup in template.lookups:
            if lookup.root == "env" and scope.is_secret_variable(lookup.name):
                cause = f"`{lookup}` is a secret, and would be exposed here"
                hint = "A command can read it from its environment."
                raise ProblemError(cause, hint, template.line)

    def credential(self, template: Template, scope: Scope) -> str:
        """Return a credential's text, and mask its parts that come from the environment."""
        text = self.text(template, scope)
        self.secrets.update(
            os.environ[lookup.name] for lookup in template.lookups if lookup.root == "env"
        )
        return text

    def address(self, template: Template, scope: Scope) -> str:
        """Return a URL, which may hold secrets, with its values escaped."""
        return expressions.fill_url(
            template, lambda lookup: self.credential(Template((lookup,), template.line), scope)
        )

    def command(self, command: Sequence[Template], scope: Scope) -> tuple[tuple[str, ...], Path]:
        """Return a command's words, and the folder that it is to run in."""
        words = tuple(self.word(template, scope) for template in command)
        return words, self.folder_of_command(command)

    def folder_of_command(self, command: Sequence[Template]) -> Path:
        """Return the folder that a command is to run in."""
        return self._globs.path(folder_of(command[0].line))

    def word(self, template: Template, scope: Scope) -> str:
        """Return a file name, or one word of a command."""
        for lookup in template.lookups:
            if scope.is_imported(lookup):
                word = self.text(Template((lookup,), template.line), scope)
                names.IMPORTED_WORD.check(word, template.line)
        return self.public(template, scope)

    def existing_file(self, template: Template, scope: Scope) -> Path:
        """Return a file's path, and report it if the file cannot be read."""
        path, name = self.locate_template(template, scope)
        with self.report.catching(template.line, entry=template):
            self.content(path, name)
        return path

    def content(self, path: Path, name: str) -> bytes:
        """Return the bytes of a file that `locate` has found."""
        return self.once(("bytes", name), partial(files.read_bytes, path, name))

    def locate(self, name: str, line: int) -> tuple[Path, str]:
        """Return a file's absolute path, and its name as seen from the working folder."""
        name = relative_to_inventory(name, line)
        return self._globs.path(name), str(self.inventory.parent / globs.expanded(name))

    def locate_template(self, template: Template, scope: Scope) -> tuple[Path, str]:
        """Fill in a file's name, and `locate` the file."""
        return self.locate(self.word(template, scope), template.line)

    def matches(self, template: Template, scope: Scope, *, optional: bool = False) -> list[str]:
        """Return the files for a path or a glob. A substituted value is never a wildcard."""
        name, line = self.word(template, scope), template.line
        is_glob = any(
            isinstance(part, str) and globs.WILDCARD.search(part) for part in template.parts
        )
        if not (is_glob or optional):
            return [name]
        if not globs.is_absent(self._globs.path(relative_to_inventory(name, line))):
            return [name]  # A file with exactly this name wins, even if the name has wildcards.
        pattern = "".join(
            part
            if isinstance(part, str)
            else glob.escape(self.text(Template((part,), line), scope))
            for part in template.parts
        )
        search = partial(self._globs.matches, pattern, folder_of(line))
        found = self.once(("glob", pattern, folder_of(line)), search) if is_glob else []
        if not (found or optional):
            hint = "Check it. A glob is relative to the folder of the file that gives it."
            raise ProblemError(f"no file matches {quoted(name)}", hint, topic="no match")
        return found

    def output(
        self, command: Sequence[Template], scope: Scope, file: str = "", *, secret: bool = True
    ) -> Output:
        """Run a command, with `file` as its last argument if there is one.

        Raises Consequence if the output is `secret`, and is withheld or was only tried for.
        """
        if secret and scope.effort is Effort.WITHHOLD:
            raise Consequence
        try:
            return self._run(command, scope, file, secret=secret)
        except ProblemError as error:
            if secret and scope.effort is Effort.TRY:
                self._leave_out(error, command[0].line, scope)
            raise

    def listing(self, command: Sequence[Template], scope: Scope) -> Output:
        """Run a command that lists namespaces. It is never withheld, as it defines the targets."""
        return self._run(command, scope, "", secret=True)

    def secret(self, spec: SecretSpec, scope: Scope) -> str:
        """Return a secret's value, and add it to those that are masked."""
        # An environment variable is read even when secrets are withheld. That costs nothing, and
        # gets its value masked.
        if scope.effort is Effort.WITHHOLD and not spec.env:
            raise Consequence
        try:
            origin, value = self._fetch_secret(spec, scope)
            if not value.strip():
                raise ProblemError(f"{origin} is empty", "A secret needs a value.", topic="empty")
        except ProblemError as error:
            if scope.effort is not Effort.REQUIRE:
                self._leave_out(error, spec.line, scope)
            self.report.add(error, spec.line, scope.subject, spec)
            raise Consequence from None
        self.secrets.add(value)
        return value

    def _leave_out(self, error: ProblemError, line: int | None, scope: Scope) -> NoReturn:
        """Go on without a secret that is not required. Warn if it was tried for."""
        if scope.effort is Effort.TRY:
            self.report.warn(f"going on without a secret: {error.cause}", line)
        raise Consequence

    def _fetch_secret(self, spec: SecretSpec, scope: Scope) -> tuple[str, str]:
        """Return a description of the secret's source, for messages, and the secret's value."""
        if spec.env:
            name = self.public(spec.env, scope)
            if name not in os.environ:
                raise unset_variable(quoted(name), topic="unset")
            return f"the environment variable {name}", self.value(Lookup("env", name), scope)
        if spec.file:
            path, name = self.locate_template(spec.file, scope)
            raw = self.content(path, name)
        else:
            output = self.output(spec.command or (), scope)
            name, raw = output.name, output.content
        text = files.decode(raw, name)
        # Drop the newline that an editor or `echo` adds to a one-line password. A secret of several
        # lines, such as a PEM key, keeps its final newline.
        line = text.rstrip("\r\n")
        return name, text if "\n" in line else line

    def _run(self, command: Sequence[Template], scope: Scope, file: str, *, secret: bool) -> Output:
        # Do not run a failed command again, or one that hangs would time out for every target.
        # But a failure that was only a warning must not silently cost us a required output.
        may_skip = self.report.failed or scope.effort is Effort.TRY
        if may_skip and command in self._failed_commands:
            raise Consequence
        words, folder = self.command(command, scope)
        if file:
            words += (f"./{file}" if file.startswith("-") else file,)

        def run() -> Output:
            name = f"the output of {quoted(shlex.join(words))}"
            return Output(name, commands.output_of(words, folder, secret))

        try:
            return self.once(("run", words, folder, secret), run)
        except ProblemError:
            self._failed_commands.add(command)
            raise
