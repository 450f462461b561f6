"""What one attempt on a cluster costs its coordinator and the scheduler. Use scripts/offline."""

import os
import resource
import subprocess
import sys
import tempfile
from contextlib import ExitStack
from pathlib import Path

import distributed
import psutil
from compare import HERE, foliot
from job import Job, write_seed

DASK, ADDRESS = Path(sys.executable).with_name("dask"), "tcp://127.0.0.1:8786"
FEW, MANY = 20, 220

with tempfile.TemporaryDirectory() as folder, ExitStack() as stack:

    def start(*command, **env):
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}
        process = stack.enter_context(subprocess.Popen(command, env={**os.environ, **env}, **pipes))
        stack.callback(process.kill)
        return process

    def cpu_seconds(seats):
        (work := Path(folder, str(seats))).mkdir()
        command = [*foliot(Job(seats, 4, f"{folder}/seed", url), work, None), "--cluster", ADDRESS]
        before = resource.getrusage(resource.RUSAGE_CHILDREN)[:2], scheduler.cpu_times()[:2]
        env = {**os.environ, "FOLIOT_HOME": str(work / "home")}
        subprocess.run(command, cwd=work, env=env, check=True, capture_output=True)
        after = resource.getrusage(resource.RUSAGE_CHILDREN)[:2], scheduler.cpu_times()[:2]
        return [sum(new) - sum(old) for old, new in zip(before, after, strict=True)]

    write_seed(Path(folder, "seed"))
    url = f"http://127.0.0.1:{int(start(sys.executable, HERE / 'model.py', '0').stdout.readline())}"
    scheduler = psutil.Process(start(DASK, "scheduler", "--host=127.0.0.1", "--no-dashboard").pid)
    for name in "ab":
        own = {
            "FOLIOT_HOME": f"{folder}/{name}",
            "ANTHROPIC_BASE_URL": url,
            "ANTHROPIC_API_KEY": "x",
        }
        start(DASK, "worker", ADDRESS, "--nthreads=2", "--no-nanny", "--no-dashboard", **own)
    with distributed.Client(ADDRESS) as client:
        client.wait_for_workers(2)
    for who, few, many in zip(
        ("coordinator", "scheduler"), *map(cpu_seconds, (FEW, MANY)), strict=True
    ):
        print(
            f"The {who} takes {(many - few) / (MANY - FEW) * 1000:.1f} ms of CPU for each attempt."
        )
