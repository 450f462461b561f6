"""How many of a repository's red-then-green commits `foliot bench corpus mine` finds, and how fast.

The yardstick is a plain loop: for each commit that touches tests, the command must fail on its
parent with those tests, and pass on the commit. It needs the package registries.

    python benchmarks/mining.py CLONE --last 60 --tests tests/ --setup CMD --check CMD
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

FOLIOT = Path(sys.executable).with_name("foliot")


def plain_loop(asked, work):
    def git(*arguments):
        return subprocess.check_output(["git", "-C", work, *arguments], text=True).split()

    def passes(command):
        script = f"PATH=$PWD/.venv/bin:$PATH; {command}"
        return not subprocess.run(script, shell=True, cwd=work, capture_output=True).returncode

    subprocess.run(["git", "clone", "-q", asked.clone, work], check=True)
    passes(asked.setup)
    for commit in git("rev-list", "--first-parent", f"-{asked.last}", "HEAD"):
        if git("diff", "--name-only", f"{commit}^", commit, "--", asked.tests):
            git("checkout", "-qf", commit)
            is_green = passes(asked.check)
            git("checkout", "-qf", f"{commit}^")
            git("checkout", "--no-overlay", "-q", commit, "--", asked.tests)
            if is_green and not passes(asked.check):
                yield commit


def timed(home, clone, *arguments):
    """Return the JSON, and the seconds from each line of progress that names a step."""
    command = [FOLIOT, "bench", "corpus", *arguments, "--corpus", "v1", "--json"]
    env, marks = {**os.environ, "FOLIOT_HOME": str(home)}, [("start", time.monotonic())]
    with tempfile.TemporaryFile() as output:
        with subprocess.Popen(
            command, cwd=clone, env=env, stdout=output, stderr=subprocess.PIPE
        ) as run:
            marks += ((line.decode(), time.monotonic()) for line in run.stderr if b"..." in line)
        output.seek(0)
        return json.load(output), dict(marks), time.monotonic() - marks[0][1]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("clone", type=Path)
    for name in ("last", "tests", "setup", "check"):
        parser.add_argument(f"--{name}", required=True)
    asked = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        home, started = Path(scratch, "home"), time.monotonic()
        wanted = set(plain_loop(asked, Path(scratch, "work")))
        print(f"The plain loop finds {len(wanted)} in {time.monotonic() - started:.0f} s.")
        recipe = ("--last", asked.last, "--setup", asked.setup, "--check", asked.check)
        mined, _, seconds = timed(home, asked.clone, "mine", *recipe)
        found, held = (
            {e["landed_sha"] for e in mined["found"] if e["held"] or every} for every in (1, 0)
        )
        print(
            f"foliot finds {len(wanted & found)} of them and {len(found - wanted)} more, "
            f"in {seconds:.0f} s. It holds {len(held)} for a better request."
        )
        for each in mined["dropped"]:
            if any(commit.startswith(each["label"][:7]) for commit in wanted):
                print(f"Missed {each['label']}: {each['reason']}")
        first_pass = []
        for jobs in "12":
            steps = list(timed(home, asked.clone, "verify", "--jobs", jobs)[1].values())
            first_pass.append(steps[2] - steps[1])
        one, two = first_pass
        print(f"The first pass takes {one:.1f} s, and {two:.1f} s at --jobs 2: {one / two:.2f}x.")


if __name__ == "__main__":
    main()
