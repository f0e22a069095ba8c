"""Builds each wave's checks. Targets for which a check resolves alike share one run of it.

Checks are compared without resolving any secret, so every command arrives at the same checks and
the same digests. Problems go to the report.
"""

import hashlib
import shlex
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

from fleetdeploy.inventory import waves
from fleetdeploy.inventory.assemble.roster import Member
from fleetdeploy.inventory.parse import expressions
from fleetdeploy.inventory.parse.errors import ProblemError
from fleetdeploy.inventory.parse.expressions import Lookup, Template
from fleetdeploy.inventory.parse.names import parse_url
from fleetdeploy.inventory.resolve.commands import is_relative_path
from fleetdeploy.inventory.resolve.demand import Effort
from fleetdeploy.inventory.resolve.early_secrets import fetch_ahead
from fleetdeploy.inventory.resolve.resolver import Resolver
from fleetdeploy.inventory.resolve.scope import Scope, lookups, secret_names, templates
from fleetdeploy.inventory.schema.check_spec import CheckSpec, EndpointSpec
from fleetdeploy.inventory.schema.spec import InventorySpec
from fleetdeploy.inventory.selection import could_match, could_select, matches
from fleetdeploy.masking import credentials
from fleetdeploy.model.digests import digest
from fleetdeploy.model.fleet import Target
from fleetdeploy.model.plan import WavePlan
from fleetdeploy.model.rollout import (
    Bounds,
    Check,
    CheckPlan,
    CheckRequest,
    CommandCheck,
    Endpoint,
    HttpCheck,
    PrometheusCheck,
    Rollout,
)

_DIGEST_LENGTH = 16
# Only scripts go into a check's digest. Any other file may be a report that the check writes, or a
# credential that differs between machines.
_SCRIPTS = (".sh", ".bash", ".py", ".js", ".mjs", ".ts", ".rb", ".pl", ".php", ".go", ".hurl")


def _request(spec: CheckSpec, resolver: Resolver, scope: Scope) -> CheckRequest:
    """Return what a check runs or sends for one target, with its secrets."""
    if http := spec.http:
        return HttpCheck(_endpoint(http, resolver, scope), http.status)
    if prometheus := spec.prometheus:
        line = prometheus.query.line
        query = expressions.fill_promql(
            prometheus.query, lambda lookup: resolver.public(Template((lookup,), line), scope)
        )
        bounds = Bounds(prometheus.min, prometheus.max)
        return PrometheusCheck(_endpoint(prometheus, resolver, scope), query, bounds)
    assert spec.command
    words, folder = resolver.command(spec.command, scope)
    if "/" in words[0] and not (folder / words[0]).is_file():
        missing = f"the check `{spec.name}` runs {words[0]}, and there is no such file."
        resolver.report.warn(missing, spec.line)
    return CommandCheck(words, folder)


def _endpoint(spec: EndpointSpec, resolver: Resolver, scope: Scope) -> Endpoint:
    ca_file = resolver.existing_file(spec.ca_file, scope) if spec.ca_file else None
    url = resolver.address(spec.url, scope)
    parsed = parse_url(url, "the check's `url`", spec.url.line)
    resolver.secrets.add(credentials.url_secret(parsed) or "")
    headers = {}
    for name, template in spec.headers.items():
        headers[name] = value = resolver.credential(template, scope).strip()
        if not value.isprintable():
            cause = f"the header `{name}` holds a line break or a control character"
            raise ProblemError(cause, "A header is one line.", template.line, topic=name)
        if name in spec.credential_headers:
            resolver.secrets.add(value.rpartition(" ")[2])
    if parsed.password is not None and "authorization" in map(str.lower, headers):
        cause = "the `url` has a password, and there is an `Authorization` header too"
        raise ProblemError(cause, "Keep one of them.", spec.url.line)
    return Endpoint(url, tuple(headers.items()), ca_file)


class CheckBuilder:
    """Builds the checks of the waves."""

    def __init__(
        self, spec: InventorySpec, resolver: Resolver, scopes: Mapping[str, Scope]
    ) -> None:
        """`scopes` holds each target's scope, by target id."""
        self._waves = [wave for wave in spec.rollout.waves if wave.checks]
        self._resolver = resolver
        self._demand = resolver.demand
        self._scopes = scopes

    def prepare(
        self, rollout: Rollout, listed: Sequence[Target], members: Sequence[Member]
    ) -> None:
        """Fetch the checks' secrets before any cluster is asked.

        This is done early because a secret's command may need the terminal.
        """
        live = [member for member in members if member.is_asked]
        if not live:
            self.with_checks(rollout, listed)
        for member in live:
            labels = member.possible_labels
            if self._demand.checks and could_select(labels, self._demand.selection):
                possible = [w.checks for w in self._waves if could_match(labels, w.selector)]
                fetch_ahead(possible, self._resolver, member.scope.with_effort(self._demand.checks))

    def with_checks(self, rollout: Rollout, targets: Sequence[Target]) -> Rollout:
        """Return the rollout with each wave's checks for these targets."""
        written = {spec.name: spec.checks for spec in self._waves}
        if not written or self._demand.checks is None or self._resolver.report.failed:
            return rollout
        by_id = {target.id: target for target in targets}
        choosable = {target.id for target in waves.choosable(targets)}
        checks: dict[str, tuple[Check, ...]] = defaultdict(tuple)
        for wave in waves.assign(targets, rollout.waves):
            known = [by_id[target] for target in wave.targets if target in self._scopes]
            for spec in written.get(wave.name, ()):
                found = [self._check(spec, group) for group in self._groups(spec, known, choosable)]
                checks[wave.name] += tuple(found) if known else (_unresolved(spec, wave),)
        checked = (replace(wave, checks=checks[wave.name]) for wave in rollout.waves)
        return replace(rollout, waves=tuple(checked))

    def _groups(
        self, spec: CheckSpec, targets: Sequence[Target], choosable: set[str]
    ) -> Iterable[list[Target]]:
        """Group a wave's targets, so that one run of the check can judge each group."""
        groups: dict[tuple[str, ...], list[Target]] = defaultdict(list)
        for target in targets:
            if target.id in choosable:
                with self._resolver.report.catching(spec.line):
                    groups[self._variant(spec, target)].append(target)
        # A `per: cluster` release, such as an operator, may be in the wave only because tenants
        # need it. It joins a check that resolves alike for it, but gets none of its own, since a
        # URL written for tenants would not fit it.
        for target in targets:
            if target.id not in choosable and self._can_resolve(spec, target):
                with self._resolver.report.catching(spec.line):
                    if group := groups.get(self._variant(spec, target)):
                        group.append(target)
        return groups.values()

    def _check(self, spec: CheckSpec, group: Sequence[Target]) -> Check:
        scope = self._scopes[group[0].id]
        description, details = self._described(spec, scope)
        plan = CheckPlan(
            name=spec.name,
            kind=spec.kind,
            description=description,
            digest=digest([spec.name, spec.every, spec.kind, description, details], _DIGEST_LENGTH),
            targets=tuple(target.id for target in group),
            every=spec.every,
        )
        if spec.command:
            words = self._shown_command(spec, scope)
            folder = self._resolver.folder_of_command(spec.command)
            plan = replace(plan, script=_scripts_digest(words, folder, self._resolver))
        effort = self._demand.checks
        if effort is None or not any(matches(target, self._demand.selection) for target in group):
            effort = Effort.WITHHOLD
        request = None
        with self._resolver.report.catching(spec.line, scope.subject):
            request = _request(spec, self._resolver, scope.with_effort(effort))
        return Check(plan, spec.timeout, request)

    def _described(self, spec: CheckSpec, scope: Scope) -> tuple[str, object]:
        """Return a check's description, and what else decides its result.

        Both go into a digest, so neither holds anything that would help to guess a credential.
        """
        if http := spec.http:
            url, headers = self._shown_endpoint(http, scope)
            return f"GET {url} answers {http.status}", headers
        if prometheus := spec.prometheus:
            query, bounds = self._shown(prometheus.query, scope), (prometheus.min, prometheus.max)
            description = f"{' '.join(query.split())} is {Bounds(*bounds)}"
            return description, [self._shown_endpoint(prometheus, scope), query, bounds]
        return shlex.join(self._shown_command(spec, scope)), None

    def _shown_command(self, spec: CheckSpec, scope: Scope) -> list[str]:
        return [self._shown(word, scope) for word in spec.command or ()]

    def _shown_endpoint(self, spec: EndpointSpec, scope: Scope) -> tuple[str, dict[str, str]]:
        plain = spec.headers.keys() - spec.credential_headers
        headers = {name: self._shown(spec.headers[name], scope) for name in plain}
        return credentials.without_login(self._shown(spec.url, scope)), headers

    def _variant(self, spec: CheckSpec, target: Target) -> tuple[str, ...]:
        """Return a key that is equal for targets that one run of the check can judge."""
        scope = self._scopes[target.id]
        sources = [scope.secret(name) for name in secret_names(spec)]
        return tuple(self._shown(template, scope) for template in templates([spec, *sources]))

    def _can_resolve(self, spec: CheckSpec, target: Target) -> bool:
        scope = self._scopes[target.id]
        return all(name.root == "env" or scope.find(name) is not None for name in lookups(spec))

    def _shown(self, template: Template, scope: Scope) -> str:
        """Return a template's text with its secrets and variables left as expressions."""
        parts = (
            part.written if isinstance(part, Lookup) and part.is_private else part
            for part in template.parts
        )
        return self._resolver.text(Template(tuple(parts), template.line), scope)


def _unresolved(spec: CheckSpec, wave: WavePlan) -> Check:
    """Return a check that cannot pass, for a wave whose clusters did not list their namespaces."""
    plan = CheckPlan(
        spec.name, spec.kind, "its targets are not known", "", wave.targets, spec.every
    )
    return Check(plan, spec.timeout, None)


def _scripts_digest(words: Sequence[str], folder: Path, resolver: Resolver) -> str:
    """Return a digest of the scripts that a command runs, or "" if there are none.

    Editing a script changes the digest, so the check runs again. A script is the program itself if
    it has a relative path, or any named file that starts with `#!` or has a script's suffix.
    Arguments are also split at spaces, to find the scripts in `sh -c "..."`.
    """
    program = words[0]
    names = [program] if "/" in program else []
    names += (name for word in words[1:] for name in (word, *word.split()))
    found = []
    for name in dict.fromkeys(names):
        known_script = name.endswith(_SCRIPTS) or (name == program and is_relative_path(program))
        read = partial(_script_digest, folder / name, known_script=known_script)
        found.append(resolver.once(("script", folder, name, known_script), read))
    return digest(list(filter(None, found)), _DIGEST_LENGTH) if any(found) else ""


def _script_digest(path: Path, *, known_script: bool) -> str | None:
    try:
        if not path.is_file():
            return None
        with path.open("rb") as file:
            if not (known_script or file.read(2) == b"#!"):
                return None
            file.seek(0)
            return hashlib.file_digest(file, "sha256").hexdigest()
    except OSError:
        return None  # An unreadable script cannot run either, so the check will report it.
