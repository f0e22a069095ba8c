"""Works out where the chart comes from."""

import os
import re
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import yaml

from fleetdeploy.inventory.parse import names
from fleetdeploy.inventory.parse.errors import ProblemError, closest, quoted
from fleetdeploy.inventory.parse.expressions import Template
from fleetdeploy.inventory.resolve.demand import Effort
from fleetdeploy.inventory.resolve.resolver import Resolver
from fleetdeploy.inventory.resolve.scope import Scope
from fleetdeploy.inventory.schema.release_spec import ChartSpec
from fleetdeploy.masking import credentials
from fleetdeploy.model.fleet import NO_CHART, ChartSource
from fleetdeploy.objects import helm_yaml

_SCHEMES = (*names.WEB_SCHEMES, "oci")
_ALIAS = re.compile(r"\w[\w.-]*/\w[\w.-]*(?<!\.tgz)(?<!\.tar\.gz)")
_TAGGED = re.compile(r"(?P<location>oci://[^/]+/[^:@]+):(?P<tag>[^:@/]+)")


def chart_source(spec: ChartSpec, resolver: Resolver, scope: Scope, effort: Effort) -> ChartSource:
    """Return where a chart comes from.

    `effort` says how hard to try for the username and password. Problems go to the report, and
    leave the result incomplete.
    """
    report = resolver.report

    def credential(template: Template | None) -> str | None:
        with report.catching():
            return resolver.credential(template, scope.with_effort(effort)) if template else None
        return None

    def file(template: Template | None) -> Path | None:
        with report.catching():
            return resolver.existing_file(template, scope) if template else None
        return None

    source = NO_CHART
    with report.catching(spec.name.line):
        source = _location(spec, resolver, scope)
    if spec.version:
        with report.catching(spec.version.line):
            version = names.VERSION.check(resolver.public(spec.version, scope))
            if source.version not in (None, version):
                raise ProblemError(
                    "`version` differs from the tag in the address", "Give only one."
                )
            source = replace(source, version=version)
    source = replace(
        source,
        username=credential(spec.username) or source.username,
        password=credential(spec.password) or source.password,
        ca_file=file(spec.ca_file),
        cert_file=file(spec.cert_file),
        key_file=file(spec.key_file),
        keyring=file(spec.keyring),
        plain_http=spec.plain_http,
    )
    if source.password:
        resolver.secrets.add(source.password)
    return source


def name_in_folder(folder: str) -> str | None:
    """Return the name in a folder's Chart.yaml, or None if that cannot be read."""
    with suppress(OSError, yaml.YAMLError, TypeError, KeyError):
        return str(helm_yaml.load(Path(folder, "Chart.yaml").read_bytes())["name"])
    return None


def _location(spec: ChartSpec, resolver: Resolver, scope: Scope) -> ChartSource:
    name = resolver.word(spec.name, scope)
    if not spec.repo:
        if "://" in name:
            return _remote(name, "the chart's address", spec.name.line, resolver)
        return _local_or_alias(name, spec.name.line, resolver)
    names.CHART.check(name)
    repo = resolver.word(spec.repo, scope)
    if repo.startswith("oci://"):
        return _remote(f"{repo.rstrip('/')}/{name}", "`repo`", spec.repo.line, resolver)
    return replace(_remote(repo, "`repo`", spec.repo.line, resolver), kind="repo", name=name)


def _remote(address: str, what: str, line: int, resolver: Resolver) -> ChartSource:
    # A downloader plugin of Helm's can serve any scheme, such as s3 or git+https. One that is
    # close to a built-in scheme is taken for a typo.
    scheme = address.partition("://")[0]
    like_built_in = "+" not in scheme and closest(scheme, _SCHEMES)
    for_plugin = re.match(r"(?!file:)[a-z][a-z0-9+.-]*://", address) and not like_built_in
    # A plugin may give an @ in the path a meaning of its own.
    if not for_plugin and credentials.has_unclear_login(address):
        hint = "Write /, ?, # and @ in a password as %2F, %3F, %23 and %40."
        raise ProblemError(f"{what} has an @ after its host", hint, line)
    url = names.parse_url(address, what, line, (scheme,) if for_plugin else _SCHEMES)
    username, password = credentials.url_login(url)
    resolver.secrets.add(credentials.url_secret(url) or "")
    # Left in the address, credentials would show in messages and on Helm's command line.
    source = ChartSource(
        "oci" if url.scheme == "oci" else "url",
        credentials.without_login(url.geturl()),
        username=username,
        password=password,
    )
    if source.kind == "oci" and not url.path.strip("/"):
        raise ProblemError("the address names no chart", "Write oci://registry/path/chart.", line)
    if tagged := _TAGGED.fullmatch(source.location):
        # A tag cannot hold a plus sign, so Helm writes it as an underscore.
        version = names.VERSION.check(tagged["tag"].replace("_", "+"), line)
        return replace(source, location=tagged["location"], version=version)
    return source


def _local_or_alias(name: str, line: int, resolver: Resolver) -> ChartSource:
    path, shown = resolver.locate(name, line)
    # Unlike Path's methods, os.path does not raise for a name that is too long.
    if os.path.isfile(path / "Chart.yaml"):  # noqa: PTH113
        return ChartSource("folder", str(path.resolve()))
    if os.path.isdir(path):  # noqa: PTH112
        raise ProblemError(f"{quoted(shown)} has no Chart.yaml", "Name the chart's own folder.")
    if os.path.isfile(path):  # noqa: PTH113
        if path.name == "Chart.yaml":
            raise ProblemError("a chart is named by its folder", "Remove `/Chart.yaml`.")
        return ChartSource("archive", str(path.resolve()))
    if _ALIAS.fullmatch(name):
        return ChartSource("alias", name)
    raise ProblemError(
        f"there is no chart at {quoted(shown)}",
        "Give a folder or a .tgz, relative to this file; a URL; oci://...; alias/name; "
        "or `repo` with `name`.",
    )
