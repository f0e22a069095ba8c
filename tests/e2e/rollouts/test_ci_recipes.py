"""The commands of the guide's pipelines. Each job gets a fresh checkout, and the artifacts."""

import os
import shutil
from pathlib import Path

import pytest
import yaml

from tests.support.cases import config_map
from tests.support.charts import write_chart_in, write_file
from tests.support.manual import code_blocks, shell


def block(start):
    blocks = code_blocks("guides/review-in-a-pull-request.md")
    (text,) = (text for language, text in blocks if language == "yaml" and text.startswith(start))
    return yaml.safe_load(text)


def github(name, checkout, artifacts):
    workflow, kubeconfig = block("# .github/"), Path(os.environ["KUBECONFIG"]).read_text()
    env = {k: v.replace("${{ secrets.CLUSTERS }}", kubeconfig) for k, v in workflow["env"].items()}
    for step in workflow["jobs"][name]["steps"]:
        if "run" in step:
            shell(step["run"], checkout, **env, GITHUB_STEP_SUMMARY=str(artifacts / "plan.md"))
        elif step["uses"].startswith("actions/upload-artifact"):
            (artifacts / step["with"]["name"]).mkdir()
            shutil.copy(checkout / step["with"]["path"], artifacts / step["with"]["name"])
        elif step["uses"].startswith("actions/download-artifact"):
            shutil.copytree(artifacts / step["with"]["name"], checkout, dirs_exist_ok=True)


def gitlab(name, checkout, artifacts):
    job = block("# .gitlab-ci.yml")[name]
    if "plan" in job.get("needs", ()):
        shutil.copytree(artifacts, checkout, dirs_exist_ok=True)
    shell("\n".join(job["script"]), checkout)
    for path in job.get("artifacts", {}).get("paths", ()):
        shutil.copy(checkout / path, artifacts)


@pytest.mark.parametrize("run_job", [github, gitlab])
@pytest.mark.extended
def test_a_recipe_plans_applies_and_promotes(run_job, east, west, unique, tmp_path):
    project, artifacts = tmp_path / "project", tmp_path / "artifacts"
    chart = write_chart_in(project, {"a.yaml": config_map("settings")}, name=unique)
    clusters = [
        {"name": "east", "labels": {"env": "staging"}, "namespaces": [unique]},
        {"name": "west", "namespaces": [unique]},
    ]
    inventory = {"chart": f"./{chart.relative_to(project)}", "clusters": clusters}
    write_file(project / "inventory.yaml", inventory | block("rollout:"))
    artifacts.mkdir()

    reached = {}
    for job in ("plan", "canary", "promote"):
        run_job(job, shutil.copytree(project, tmp_path / job), artifacts)
        reached[job] = [c.name for c in (east, west) if c.get("ConfigMap", "settings", unique)]

    assert reached == {"plan": [], "canary": ["east"], "promote": ["east", "west"]}
    assert "2 to install" in (artifacts / "plan.md").read_text()
