"""The work that every contender does. It is imported from each one's own environment.

A seat gets a fresh copy of a 200-file seed. In five model calls it lists the files, reads one,
writes one, runs the tests and finishes. Then a shell command grades it.
"""

import json
import sys
from pathlib import Path
from typing import NamedTuple

MODEL = "claude-haiku-4-5"
MAX_TOKENS = 1024
GRADER = 'test "$(cat answer.txt)" = 42 && test -f src/pkg09/mod199.py'
TESTS = "true"
# The same steps for an agent with a shell, and for one with the native harness's tools.
STEPS = [
    ("find . -type f | sort", "list_files", {}),
    ("cat src/pkg00/mod000.py", "read_file", {"path": "src/pkg00/mod000.py"}),
    ("echo 42 > answer.txt", "write_file", {"path": "answer.txt", "content": "42\n"}),
    (TESTS, "run_tests", {}),
]
CALLS_PER_SEAT = len(STEPS) + 1
SHELL_TOOL = {
    "name": "bash",
    "description": "Run a shell command.",
    "input_schema": {"type": "object", "properties": {"command": {"type": "string"}}},
}


class Job(NamedTuple):
    seats: int
    at_once: int
    seed: str
    url: str

    @classmethod
    def given(cls):
        return cls(*json.loads(sys.argv[1]))

    @property
    def prompts(self):
        task = "read src/pkg00/mod000.py, write 42 to answer.txt, run the tests, and finish."
        return {f"seat-{n:04}": f"You are seat-{n:04}: {task}" for n in range(self.seats)}


def write_seed(root: Path):
    for number in range(200):
        folder = root / "src" / f"pkg{number // 20:02}"
        folder.mkdir(parents=True, exist_ok=True)
        functions = (f"def add_{number}_{n}(x):\n    return x + {n}\n" for n in range(30))
        (folder / f"mod{number:03}.py").write_text("\n".join(functions))
