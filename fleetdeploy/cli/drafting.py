"""Wires `init`. All that it prints on standard output is valid shell, for `eval`."""

import os
import shlex
from collections.abc import Iterable, Sequence
from contextlib import suppress
from pathlib import Path

import anyio
import typer

from fleetdeploy.engine.commands.find_releases import search
from fleetdeploy.inventory.parse import names
from fleetdeploy.inventory.parse.report import Mistake
from fleetdeploy.inventory.scaffold import draft
from fleetdeploy.inventory.scaffold.draft_values import Owed
from fleetdeploy.kube.auth.kubeconfig import contexts, default_namespace, resolve
from fleetdeploy.model.errors import InputError, Problem
from fleetdeploy.model.fleet import Cluster, KubeconfigAccess
from fleetdeploy.model.outcome import ExitCode
from fleetdeploy.output import layout, logs
from fleetdeploy.output.secret_exports import export_line
from fleetdeploy.rules.masking import Masker
from fleetdeploy.rules.text import counted, printable


class Drafting:
    """Raises InputError, before anything is written."""

    def __init__(
        self,
        file: Path,
        chosen: Sequence[str],
        namespaces: Sequence[str],
        chart: str | None,
        repo: str | None,
        kubeconfig: Path | None,
    ) -> None:
        self._file = file
        self._kubeconfig = kubeconfig
        self._masker = Masker()
        logs.configure(mask=self._masker.text)
        if os.path.lexists(file):
            raise InputError(Problem(f"{file} exists", "Name another file, or remove it first."))
        self._namespaces = [_checked(names.NAMESPACE, name) for name in dict.fromkeys(namespaces)]
        for address in filter(None, (chart, repo)):
            if "@" in address.partition("://")[2].partition("/")[0]:
                hint = "Leave them out, and add `username` and `password` under `chart` later."
                raise InputError(Problem("the chart's address holds credentials", hint))
        if chart and not repo and (chart.startswith(".") or os.path.lexists(chart)):
            chart = self._seen_from_file(Path(chart))
        config = self._seen_from_file(kubeconfig) if kubeconfig else None
        self._given = draft.Given(chart, repo, config)

        files = (kubeconfig,) if kubeconfig else ()
        self._accesses = [
            KubeconfigAccess(c, files) for c in dict.fromkeys(chosen or contexts(files))
        ]
        if not self._accesses:
            raise InputError(
                Problem("the kubeconfig has no contexts", "Log in to a cluster first.")
            )
        self._default_namespaces = {each: default_namespace(each) for each in self._accesses}

    def from_contexts(self) -> ExitCode:
        if self._given.repo and not self._given.chart:
            raise InputError(Problem("--repo needs the chart's name", "Add --chart NAME."))
        listed: dict[str, list[str]] = {}
        owners: dict[tuple[str, str], str] = {}
        for access, default in self._default_namespaces.items():
            context = server = access.context
            with suppress(InputError):
                server = resolve(access).server
            for namespace in self._namespaces or [default or "default"]:
                if (first := owners.setdefault((server, namespace), context)) == context:
                    listed.setdefault(context, []).append(namespace)
                else:
                    self._tell("warning", f"{context}/{namespace} is left out: it is {first}'s too")
        self._write(draft.from_contexts(self._given, listed))
        self._conclude(len(owners), len(listed))
        return ExitCode.OK

    def adopt(self, release: str) -> ExitCode:
        _checked(names.RELEASE, release)
        clusters = [Cluster(access.context, access) for access in self._accesses]
        findings = anyio.run(search, clusters, release, self._namespaces, self._masker.add)
        for gap in findings.gaps:
            self._tell("error", str(gap))
        if not (found := findings.installations):
            if findings.gaps:
                self._tell("error", f"found no release named {release}, so nothing was written")
                return ExitCode.FAILED
            cause = f"there is no release named {release} on {counted(len(clusters), 'cluster')}"
            raise InputError(Problem(cause, "`helm list --all-namespaces` shows the names."))

        gaps = [self._masker.text(gap.cause) for gap in findings.gaps]
        text, owed = draft.from_release(self._given, release, found, gaps)
        self._write(text)
        for remark in findings.remarks:
            self._tell("warning", remark)
        self._conclude(len(found), len({each.context for each in found}))
        self._ask_for(owed, release)
        return ExitCode.FAILED if gaps else ExitCode.OK

    def _ask_for(self, owed: Sequence[Owed], release: str) -> None:
        if not owed:
            return
        _comment(
            [
                f"First it needs {counted(len(owed), 'secret')} from the environment. These lines "
                "read each from its release;",
                "move them to your secret store from there. `helm get values` shows them too.",
            ]
        )
        helm = os.environ.get("FLEETDEPLOY_HELM") or "helm"
        for each in owed:
            typer.echo(printable(export_line(each, release, helm, self._kubeconfig)))
            if each.is_number:
                change = "is a number, and a secret is always text: `plan` will show a change"
                self._tell("warning", f"{each.variable} {change}")

    def _conclude(self, targets: int, clusters: int) -> None:
        size = f"{counted(targets, 'target')} on {counted(clusters, 'cluster')}"
        lines = [f"Wrote {self._file}, with {size}."]
        if not (self._given.chart or self._given.repo):
            lines.append(
                f"Its `chart` is a placeholder: change it, or put one at {draft.PLACEHOLDER}."
            )
        _comment([*lines, f"Read it, then run: fleetdeploy plan {shlex.quote(str(self._file))}"])

    def _write(self, text: str) -> None:
        created = False
        try:
            with self._file.open("x", encoding="utf-8") as file:
                created = True
                file.write(text)
        except OSError as error:
            if created:
                self._file.unlink()
            cause = f"cannot write {self._file}: {error.strerror}"
            raise InputError(Problem(cause, "Name a new file in a folder that exists.")) from None

    def _seen_from_file(self, path: Path) -> str:
        if path.is_absolute():
            return str(path)
        relative = os.path.relpath(path, self._file.absolute().parent.resolve())
        # Without the dot, `charts/web` could be taken for a repository's alias.
        return relative if relative.startswith(".") else f"./{relative}"

    def _tell(self, level: str, message: str) -> None:
        typer.echo(printable(f"{level}: {self._masker.text(message)}"), err=True)


def _checked(rule: names.NameRule, name: str) -> str:
    try:
        return rule.check(name)
    except Mistake as mistake:
        raise InputError(mistake.problem) from None


def _comment(lines: Iterable[str]) -> None:
    typer.echo(layout.as_text(f"# {line}" for line in lines), nl=False)
