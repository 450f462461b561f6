"""Time and memory of each command on a job, and on ten times that job. Use scripts/offline."""

import subprocess
import sys
import tempfile
import time
from pathlib import Path

from commands import CHECK, FIX, FOLIOT, Bench

# A child's peak starts from its parent's, so a small parent takes the measure.
PEAK = """
import resource, subprocess, sys
subprocess.run(sys.argv[1:], check=True, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss >> 10)
"""


def jobs(folder, times):
    """Yield each job's name and arguments. At ten times, most are at their limit."""
    (request := folder / "request").write_text("Mend it. " * 11_000 * times)
    run = ("run", "--check", CHECK, "--agent-command")
    files = f"mkdir new; for n in $(seq {1999 * times}); do echo $n >new/$n; done; {FIX}"
    large = f"head -c {10 * times}000000 /dev/urandom >data; {FIX}"
    yield "`run`, a request of 99,000 characters", (*run, FIX, "-F", request)
    yield "`run`, 60 MB of output", (*run, f"yes | head -c {60 * times}000000; {FIX}", "loud")
    yield "`run`, a new file of 10 MB", (*run, large, "large")
    yield "`run`, a change of 2,000 files", (*run, files, "wide")
    for command in ("show", "diff", "log", "approve"):
        yield f"`{command}` of that change", (command, "wide")
    yield "`show --html` of it", ("show", "wide", "--html", folder / "page.html")
    yield "`verify` of it", ("verify", "--base", "HEAD~", "--check", CHECK)
    yield "`replay --verify` of all that", ("replay", "--verify")
    yield "`gc`", ("gc",)


def measure(times):
    with tempfile.TemporaryDirectory() as scratch:
        bench = Bench(Path(scratch), 1)
        repo = bench.repository("project", 20)
        for name, arguments in jobs(bench.folder, times):
            command, started = [sys.executable, "-Sc", PEAK, FOLIOT, *arguments], time.monotonic()
            peak = subprocess.check_output(command, cwd=repo, env=bench.env)
            yield name, f"{time.monotonic() - started:.2f} s, {int(peak)} MB"


if __name__ == "__main__":
    print("| Job | As named | Ten times that |\n|---|--:|--:|")
    for (name, usual), (_, tenfold) in zip(list(measure(1)), measure(10), strict=True):
        print(f"| {name} | {usual} | {tenfold} |", flush=True)
