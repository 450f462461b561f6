"""Inspect's react agent in its `local` sandbox, which confines nothing, set up for speed.

The seed is one `cp` and not a sample's files, the live log is off, and subprocesses are not
limited to the number of cores.
"""

import inspect_ai
from inspect_ai.agent import react
from inspect_ai.dataset import Sample
from inspect_ai.scorer import Score, accuracy, scorer
from inspect_ai.solver import solver
from inspect_ai.tool import bash
from inspect_ai.util import sandbox
from job import GRADER, MODEL, Job

job = Job.given()


@solver
def seeded():
    async def copy(state, generate):
        await sandbox().exec(["cp", "-r", f"{job.seed}/.", "."])
        return state

    return copy


@scorer(metrics=[accuracy()])
def graded():
    async def grade(state, target):
        ran = await sandbox().exec(["sh", "-c", GRADER])
        return Score(value=int(ran.success))

    return grade


samples = [Sample(prompt, id=seat) for seat, prompt in job.prompts.items()]
task = inspect_ai.Task(samples, seeded(), react(tools=[bash()]), scorer=graded(), sandbox="local")
limits = ("max_samples", "max_connections", "max_sandboxes", "max_subprocesses")
[log] = inspect_ai.eval(
    task,
    model=f"anthropic/{MODEL}",
    display="none",
    log_realtime=False,
    **dict.fromkeys(limits, job.at_once),
)
share = log.results.scores[0].metrics["accuracy"].value
print(round(share * log.results.completed_samples), "passed")
