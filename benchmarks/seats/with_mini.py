"""mini-swe-agent's default agent, on threads as in its own batch runner. It has no grader."""

import subprocess
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import litellm.cost_calculator  # noqa: F401  (the pinned versions fail after one call without it)
from job import GRADER, MODEL, Job
from minisweagent.agents.default import DefaultAgent
from minisweagent.config import get_config_from_spec
from minisweagent.environments.local import LocalEnvironment
from minisweagent.models import get_model

job, defaults = Job.given(), get_config_from_spec("mini.yaml")


def sit(seat, prompt):
    with tempfile.TemporaryDirectory() as tree:
        subprocess.run(["cp", "-r", f"{job.seed}/.", tree], check=True)
        place = LocalEnvironment(cwd=tree, **defaults["environment"])
        model = get_model(f"anthropic/{MODEL}", defaults["model"])
        agent = DefaultAgent(model, place, **defaults["agent"])
        agent.run(prompt)
        did_pass = place.execute({"command": GRADER})["returncode"] == 0
    agent.save(Path(f"{seat}.json"), {"passed": did_pass})
    return did_pass


with ThreadPoolExecutor(job.at_once) as threads:
    print(sum(threads.map(sit, job.prompts, job.prompts.values())), "passed")
