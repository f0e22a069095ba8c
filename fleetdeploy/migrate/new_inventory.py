"""Writes the new inventory, and prints what to do next as shell that `eval` can run."""

import os
import re
import shlex
from collections.abc import Iterable, Sequence
from pathlib import Path

from fleetdeploy.helm.runner import helm_program
from fleetdeploy.inventory.assemble.chart_source import name_in_folder
from fleetdeploy.inventory.parse import names
from fleetdeploy.inventory.parse.errors import ProblemError
from fleetdeploy.kube.auth.kubeconfig import contexts as all_contexts
from fleetdeploy.kube.auth.kubeconfig import default_namespace
from fleetdeploy.masking.credentials import has_unclear_login, without_login
from fleetdeploy.masking.masker import Masker
from fleetdeploy.migrate import draft
from fleetdeploy.migrate.draft_values import Owed, export_line
from fleetdeploy.model.errors import InputError, Problem
from fleetdeploy.model.fleet import KubeconfigAccess
from fleetdeploy.model.text import counted, printable
from fleetdeploy.output import layout, logs
from fleetdeploy.output.pipe import say, show


class NewInventory:
    """The inventory that `init` is about to write. Bad options raise InputError at once."""

    def __init__(
        self,
        file: Path,
        *,
        contexts: Sequence[str],
        namespaces: Sequence[str],
        chart: str | None,
        repo: str | None,
        kubeconfig: Path | None,
    ) -> None:
        self.file = file
        self._kubeconfig = kubeconfig
        self.masker = Masker()
        logs.configure(mask=self.masker.text)
        if os.path.lexists(file):
            raise InputError(Problem(f"{file} exists", "Name another file, or remove it first."))
        self.namespaces = [checked(names.NAMESPACE, name) for name in dict.fromkeys(namespaces)]
        for address in filter(None, (chart, repo)):
            if without_login(address) != address or has_unclear_login(address):
                hint = "Leave them out, and add `username` and `password` under `chart` later."
                raise InputError(Problem("the chart's address holds credentials", hint))
        self.name = _name_of_file(file)
        """The name for a stack, which has no single chart to be named after."""
        name = _name_of_chart(chart) if chart else ""
        if chart and not repo and (chart.startswith(".") or os.path.lexists(chart)):
            chart = self._path_in_inventory(Path(chart))
        config = self._path_in_inventory(kubeconfig) if kubeconfig else None
        self.given = draft.Given(chart, repo, config, name or self.name)
        self.kubeconfigs = (kubeconfig,) if kubeconfig else ()
        self.contexts = list(dict.fromkeys(contexts))

    def accesses(self) -> dict[KubeconfigAccess, str]:
        """Return the chosen contexts, or else all, each with its default namespace."""
        files = self.kubeconfigs
        found = [KubeconfigAccess(c, files) for c in self.contexts or all_contexts(files)]
        if not found:
            raise InputError(
                Problem("the kubeconfig has no contexts", "Log in to a cluster first.")
            )
        return {access: namespace_of(access) for access in found}

    def ask_for(self, owed: Sequence[Owed]) -> None:
        """Print a line of shell for each secret that the inventory needs."""
        if not owed:
            return
        _comment(
            [
                f"First it needs {counted(len(owed), 'secret')} from the environment. These lines "
                "read each from its release;",
                "move them to your secret store from there. `helm get values` shows them too.",
            ]
        )
        helm = helm_program()
        for secret in owed:
            show(printable(export_line(secret, helm, self._kubeconfig)) + "\n")
            if secret.is_number:
                change = "is a number, and a secret is always text: `plan` will show a change"
                self.tell("warning", f"{secret.variable} {change}")

    def conclude(self, contexts_of_targets: Sequence[str], *advice: str) -> None:
        """Say what was written, and what to do next."""
        targets, clusters = len(contexts_of_targets), len(set(contexts_of_targets))
        size = f"{counted(targets, 'target')} on {counted(clusters, 'cluster')}"
        step = f"Read it, then run: fleetdeploy plan {shlex.quote(str(self.file))}"
        _comment([f"Wrote {self.file}, with {size}.", *advice, step])

    def write(self, text: str) -> None:
        """Write the file, but never over another, and never only in part."""
        created = False
        try:
            with self.file.open("x", encoding="utf-8") as file:
                created = True
                file.write(text)
        except OSError as error:
            if created:
                self.file.unlink()
            cause = f"cannot write {self.file}: {error.strerror}"
            raise InputError(Problem(cause, "Name a new file in a folder that exists.")) from None

    def _path_in_inventory(self, path: Path) -> str:
        return str(path) if path.is_absolute() else draft.relative(path, self.file)

    def tell(self, level: str, message: str) -> None:
        """Print a warning or an error, with secrets masked."""
        say(f"{level}: {self.masker.text(message)}")


def namespace_of(access: KubeconfigAccess) -> str:
    """Return the namespace that Helm uses in a context when it is given none."""
    return default_namespace(access) or "default"


def checked(rule: names.NameRule, name: str) -> str:
    """Return a name that follows a rule, or raise InputError."""
    try:
        return rule.check(name)
    except ProblemError as error:
        raise InputError(Problem(error.cause, error.hint)) from None


def _name_of_file(file: Path) -> str:
    name = file.absolute().parent.resolve().name if file.stem == "inventory" else file.stem
    return draft.as_name(name) or "fleet"


def _name_of_chart(chart: str) -> str:
    """Return the chart's name, as far as it can be told without downloading the chart."""
    name = name_in_folder(chart)
    if name is not None:
        return draft.as_name(name)
    last = chart.rstrip("/").rpartition("/")[2]
    return draft.as_name(re.sub(r"(-v?\d+\.\d.*)?\.(tgz|tar\.gz).*|[:@].*", "", last))


def _comment(lines: Iterable[str]) -> None:
    show(layout.as_text(f"# {line}" for line in lines))
