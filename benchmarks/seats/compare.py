"""Time `foliot fleet run` beside its peers on one job, and print medians and ratios as Markdown.

Run it under scripts/offline, after benchmarks/seats/install. foliot has its default settings and
an empty home: the sandbox is on and the log is synced. No peer has a sandbox.
"""

import argparse
import ctypes
import json
import os
import re
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from collections import defaultdict
from contextlib import suppress
from pathlib import Path

from job import CALLS_PER_SEAT, GRADER, MAX_TOKENS, MODEL, SHELL_TOOL, STEPS, TESTS, Job, write_seed

HERE = Path(__file__).resolve().parent
CASES = ["1:16:0", "50:16:0", "200:16:0", "200:200:1"]
PEERS = ["promptfoo", "mini", "inspect"]
PR_SET_CHILD_SUBREAPER = 36
STAY_OFFLINE = {
    **dict.fromkeys(["DO_NOT_TRACK", "HF_HUB_OFFLINE", "MSWEA_CONFIGURED"], "1"),
    **{f"PROMPTFOO_DISABLE_{name}": "1" for name in ("TELEMETRY", "UPDATE", "REMOTE_GENERATION")},
    "LITELLM_LOCAL_MODEL_COST_MAP": "True",
    "AWS_EC2_METADATA_DISABLED": "true",
}


def write_json(path, value):
    path.parent.mkdir(exist_ok=True)
    path.write_text(json.dumps(value))


def foliot(job, folder, peers):
    tools = [*(tool for _, tool, _ in STEPS), "done"]
    shape = {"name": "bench", "model": MODEL, "price_per_m": {"in": 1, "out": 5}, "tools": tools}
    write_json(folder / "catalog/bench.json", {**shape, "max_tokens": MAX_TOKENS})
    same = {"shape": "bench", "goal": "answer", "seed": job.seed, "writable": ["answer.txt"]}
    same |= {"test_command": TESTS, "grade_command": GRADER}
    for seat, prompt in job.prompts.items():
        (folder / f"{seat}.md").write_text(prompt)
    seats = [{"id": seat, "prompt_file": f"{seat}.md", **same} for seat in job.prompts]
    write_json(folder / "plan.json", {"name": "bench", "seats": seats})
    program = Path(sys.executable).with_name("foliot")
    return [program, "fleet", "run", "plan.json", "--jobs", str(job.at_once)]


def promptfoo(job, folder, peers):
    script = f"file://{HERE}/with_promptfoo.cjs"
    request = {"model": MODEL, "max_tokens": MAX_TOKENS, "tools": [SHELL_TOOL]}
    grader = {"type": "javascript", "value": f"{script}:grade", "config": {"grader": GRADER}}
    config = {
        "prompts": ["{{prompt}}"],
        "providers": [{"id": script, "config": {**request, "seed": job.seed}}],
        "defaultTest": {"assert": [grader]},
        "tests": [{"vars": {"prompt": prompt}} for prompt in job.prompts.values()],
    }
    write_json(folder / "promptfooconfig.json", config)
    quiet = ["--no-cache", "--no-table", "--no-progress-bar"]
    return [peers / "npm/node_modules/.bin/promptfoo", "eval", "-j", str(job.at_once), *quiet]


def script(name, venv=None):
    def command(job, folder, peers):
        python = peers / "venvs" / venv / "bin/python" if venv else sys.executable
        return [python, HERE / name, json.dumps(job)]

    return command


CONTENDERS = {
    "foliot": foliot,
    "floor": script("with_nothing.py"),
    "promptfoo": promptfoo,
    "mini": script("with_mini.py", "mini-swe-agent"),
    "inspect": script("with_inspect.py", "inspect-ai"),
}


def timed(command, folder, env, spared):
    """Return wall seconds, and the CPU seconds and peak megabytes of all that `command` starts."""
    with (folder / "output").open("w") as output:
        started = time.perf_counter()
        streams = {"stdin": subprocess.DEVNULL, "stdout": output, "stderr": output}
        contender = subprocess.Popen(command, cwd=folder, env=env, **streams)
        # A sandbox leaves its first process an orphan. We adopt it, so its CPU is counted too.
        usages, pid = [], None
        while pid != contender.pid:
            pid, status, usage = os.wait4(-1, 0)
            assert pid != spared, "the model's server died"
            usages.append(usage)
        wall = time.perf_counter() - started
    contender.returncode = os.waitstatus_to_exitcode(status)
    while (orphan := os.wait4(-1, os.WNOHANG))[0]:
        usages.append(orphan[2])
    cpu = sum(usage.ru_utime + usage.ru_stime for usage in usages)
    return wall, cpu, max(usage.ru_maxrss for usage in usages) / 1024


def measure(name, case, scratch, peers):
    seats, at_once, latency = case.split(":")
    serving = [sys.executable, HERE / "model.py", latency]
    with (
        tempfile.TemporaryDirectory(dir=scratch) as own,
        subprocess.Popen(serving, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as model,
    ):
        url = f"http://127.0.0.1:{int(model.stdout.readline())}"
        job, folder = Job(int(seats), int(at_once), str(scratch / "seed"), url), Path(own, "work")
        folder.mkdir()
        env = {
            **STAY_OFFLINE,
            **dict.fromkeys(["HOME", "TMPDIR"], own),
            **dict.fromkeys(["ANTHROPIC_BASE_URL", "ANTHROPIC_API_BASE"], url),
            "ANTHROPIC_API_KEY": "made-up",
            "PATH": f"{Path(shutil.which('node')).parent}:/usr/bin:/bin",
            "NODE_PATH": str(peers / "npm/node_modules"),
            "LANG": "C.UTF-8",
        }
        command = CONTENDERS[name](job, folder, peers)
        os.sync()  # or this contender would pay for writing out the last one's files
        figures = timed(command, folder, env, model.pid)
        served, output = json.loads(model.communicate()[0]), (folder / "output").read_text()
    passed = re.search(r"([\d,]+)(?: of [\d,]+ seats?)? passed", output)
    is_whole = passed and passed[1].replace(",", "") == seats
    if not is_whole or served["calls"] < CALLS_PER_SEAT * job.seats:
        sys.exit(f"{name} did not complete {case} ({served['calls']} calls):\n{output[-3000:]}")
    print(name, case, *(f"{each:.2f}" for each in figures), served["most_open"], file=sys.stderr)
    return figures


def report(runs, cases, names):
    print("| Seats:at once:latency | Contender | Wall s | CPU s | Largest process MB |")
    print("|---|---|---|---|---|")
    for case in cases:
        columns = {name: zip(*runs[name, case], strict=True) for name in names}
        medians = {name: list(map(statistics.median, each)) for name, each in columns.items()}
        rows = dict(medians)
        for label, among in (("the best peer", PEERS), ("the floor", ["floor"])):
            with suppress(KeyError, ValueError):  # they were not all asked for
                best = map(min, zip(*(medians[n] for n in among if n in names), strict=True))
                pairs = zip(medians["foliot"], best, strict=True)
                rows[f"foliot / {label}"] = [ours / theirs for ours, theirs in pairs]
        for name, figures in rows.items():
            print(f"| {case} | {name} | {' | '.join(f'{each:.2f}' for each in figures)} |")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("peers", type=Path, help="the folder that the peers were installed in")
    parser.add_argument("--only", nargs="+", choices=CONTENDERS, default=list(CONTENDERS))
    parser.add_argument("--cases", nargs="+", default=CASES, metavar="SEATS:AT_ONCE:LATENCY")
    parser.add_argument("--repeats", type=int, default=3)
    asked = parser.parse_args()
    ctypes.CDLL(None).prctl(PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)
    runs = defaultdict(list)
    with tempfile.TemporaryDirectory() as scratch:
        write_seed(Path(scratch, "seed"))
        for _ in range(asked.repeats):  # in turn, so that the machine's moods fall on all alike
            for case in asked.cases:
                for name in asked.only:
                    runs[name, case].append(
                        measure(name, case, Path(scratch), asked.peers.resolve())
                    )
    report(runs, asked.cases, asked.only)


if __name__ == "__main__":
    main()
