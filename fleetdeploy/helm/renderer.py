"""Has Helm render a chart, and runs the user's post-renderer. Helm is never asked to write."""

import os
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from fleetdeploy.helm import stream
from fleetdeploy.helm.cluster_view import ClusterView
from fleetdeploy.helm.record import HelmRecord
from fleetdeploy.helm.render_needs import is_random
from fleetdeploy.helm.runner import QUICK_START, Helm, HelmResult
from fleetdeploy.kube import failures
from fleetdeploy.kube.relay import open_relay
from fleetdeploy.model.errors import Failure, FailureError
from fleetdeploy.model.fleet import Chart, HelmOptions, ObjectPattern, Patch, Target, ValuesLayer
from fleetdeploy.model.objects import Json
from fleetdeploy.model.reasons import Reason
from fleetdeploy.model.release import ReleaseId
from fleetdeploy.objects import helm_yaml, manifests
from fleetdeploy.objects.yaml_nodes import YamlError
from fleetdeploy.system import processes
from fleetdeploy.system.tasks import Once

_RENDER_TIMEOUT = 120
_MOST_POST_RENDERED = 64 * processes.MIB


@dataclass(frozen=True, slots=True)
class Inputs:
    """All that a render is made from, apart from the cluster."""

    release: ReleaseId
    chart: Chart
    values: Sequence[ValuesLayer]
    options: HelmOptions
    patches: Sequence[Patch] = ()
    shared: Sequence[ObjectPattern] = ()

    @classmethod
    def of(cls, target: Target, release: ReleaseId, chart: Chart) -> Self:
        """Return a target's inputs."""
        return cls(release, chart, target.values, target.helm, target.patches, target.shared)


class Renderer:
    """Renders charts. A failure is a FailureError that quotes Helm or the post-renderer."""

    def __init__(self, helm: Helm, inventory_folder: Path) -> None:
        self._helm = helm
        self._inventory_folder = inventory_folder
        self._templates: Once[Json] = Once()

    @property
    def applies_server_side(self) -> bool:
        """Whether this Helm would install a release with server-side apply."""
        return self._helm.major >= 4

    async def dry_run(self, inputs: Inputs, view: ClusterView) -> HelmRecord:
        """Return the record that Helm would store, on a cluster that looks like `view`."""
        # OpenAPI validation would take half of Helm's time, and the API server checks fields too.
        flags = ["--dry-run=server", "--output=json", "--disable-openapi-validation"]
        command = ["upgrade", "--reset-values"] if view.revision else ["install"]
        with self._helm.workdir.scratch() as folder:
            # Take the slot before opening the relay, or each queued target would hold a socket.
            async with self._helm.slot(), open_relay(folder, view.answer) as relay:
                args = [*command, *flags, *_chart_arguments(inputs, folder)]
                result = await self._run(args, inputs, relay.kubeconfig)
        if relay.failure:
            raise FailureError(relay.failure)
        if result.code:
            raise FailureError(failures.of_render(relay.reworded(result.error, view.server)))
        return HelmRecord.parse(result.stdout)

    async def template(self, inputs: Inputs, version: str, apis: Sequence[str]) -> Json:
        """Return the `manifest` and the `hooks` of a first install, without asking a cluster.

        Equal inputs share one render, unless each target should get random values of its own.
        """
        flags = [f"--kube-version={version}", *(f"--api-versions={api}" for api in apis)]
        if is_random(inputs.chart, inputs.values):
            return await self._template(inputs, flags)
        key = (inputs.release, inputs.chart, *flags, *(layer.content for layer in inputs.values))
        return await self._templates.get(key, lambda: self._template(inputs, flags))

    async def _template(self, inputs: Inputs, flags: Sequence[str]) -> Json:
        with self._helm.workdir.scratch() as folder:
            async with self._helm.slot():
                args = ["template", *flags, *_chart_arguments(inputs, folder)]
                result = await self._run(args, inputs, os.devnull)
        if result.code:
            raise FailureError(failures.of_render(result.error))
        return stream.as_fields(manifests.parts(result.stdout.decode(errors="replace")))

    async def post_render(self, inputs: Inputs, fields: Json) -> Json:
        """Run the post-renderer, and return the fields of the record that it replaces.

        Under Helm 3 the program gets only the manifest. Under Helm 4 it gets the hooks too, and its
        output is sorted by kind.
        """
        if self._helm.major == 3:
            return {"manifest": await self._pipe(inputs, fields.get("manifest") or "")}
        printed = await self._pipe(inputs, manifests.joined(stream.of_record(fields)))
        return stream.as_fields(stream.sorted_by_kind(manifests.parts(printed)))

    async def _pipe(self, inputs: Inputs, text: str) -> str:
        command = inputs.options.post_renderer
        program = processes.Program(
            command,
            stdin=text.encode(),
            env={**os.environ, **_environment(inputs, os.devnull)},
            cwd=self._inventory_folder,
            timeout=_RENDER_TIMEOUT,
            max_output=_MOST_POST_RENDERED,
        )
        try:
            async with self._helm.slot():
                result = await processes.run(program, guard=self._helm.workdir.guard)
        except processes.StartError as error:
            raise _post_renderer_failed(command[0], f"cannot be started: {error}") from None
        if result.failure:
            raise _post_renderer_failed(command[0], result.failure, result.stderr)
        printed = result.stdout.decode(errors="replace")
        if fault := _fault_in(printed, given=text):
            raise _post_renderer_failed(command[0], fault, result.stderr)
        return printed

    async def _run(self, args: Sequence[str], inputs: Inputs, kubeconfig: Path | str) -> HelmResult:
        # Helm cannot create files under /dev/null, so it does not cache discovery.
        env = _environment(inputs, kubeconfig) | QUICK_START | {"KUBECACHEDIR": os.devnull}
        return await self._helm.run_in_slot(args, env=env, limit=_RENDER_TIMEOUT)


def _environment(inputs: Inputs, kubeconfig: Path | str) -> dict[str, str]:
    return {"HELM_NAMESPACE": inputs.release.namespace, "KUBECONFIG": str(kubeconfig)}


def _chart_arguments(inputs: Inputs, folder: Path) -> list[str]:
    """Write the values into `folder`, and return the arguments that name them and the chart."""
    args = []
    for index, layer in enumerate(inputs.values):
        file = folder / f"values-{index}.yaml"
        file.write_bytes(layer.content)
        # Helm reads this flag as CSV, and TMPDIR may contain a comma or a quote.
        args.append('--values="{}"'.format(str(file).replace('"', '""')))
    return [*args, "--", inputs.release.name, str(inputs.chart.archive)]


def _fault_in(printed: str, given: str) -> str | None:
    """Return what is wrong with a post-renderer's output, if anything.

    The check is strict, because an upgrade deletes every object that the output lacks.
    """
    try:
        loaded = [helm_yaml.load(part.text) for part in manifests.parts(printed)]
    except YamlError as error:
        return f"printed bad YAML ({error})"
    bodies = [body for body in loaded if body is not None]
    if not all(isinstance(body, dict) and body.get("kind") for body in bodies):
        return "printed a document that is no Kubernetes object"
    if not bodies and any(manifests.documents(given)):
        return "printed nothing"
    return None


def _post_renderer_failed(program: str, what: str, stderr: str = "") -> FailureError:
    lines = stderr.strip().splitlines()
    message = f"the post-renderer {program} {what}" + (f": {lines[-1]}" if lines else "")
    hint = "Correct `helm.postRenderer`, or the files that it reads."
    return FailureError(Failure(Reason.RENDER_FAILED, message, hint, evidence=tuple(lines[:-1])))
