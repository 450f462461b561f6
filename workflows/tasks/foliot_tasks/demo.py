"""The main job on a sample repository, in a temporary home. Only the agent is scripted."""

import os
import sys
import tempfile
from pathlib import Path

from foliot import Kernel, Outcome, counted, verify
from foliot.cli import echo, run_async
from foliot_tasks import board, summary
from foliot_tasks.foreground import run_task
from foliot_tasks.judging import Judging
from foliot_tasks.ordering import Order
from foliot_workspaces import git

_REQUEST = "Collapse repeated dashes in slugs"
_FILES = {
    "slug.py": """\
import re


def slug(title):
    return re.sub("[^a-z0-9]", "-", title.lower()).strip("-")
""",
    "test_slug.py": """\
import unittest

from slug import slug


class SlugTest(unittest.TestCase):
    def test_lowers_case(self):
        self.assertEqual(slug("Hello"), "hello")

    def test_joins_words(self):
        self.assertEqual(slug("a b"), "a-b")

    def test_collapses_dashes(self):
        self.assertEqual(slug("a, b"), "a-b")
""",
}
_AGENT = """\
if grep -q 'The work is not done'; then
    sed -i 's/0-9]"/0-9]+"/' slug.py && echo 'A run of separators now becomes one dash.'
else
    echo '# Repeated dashes are collapsed.' >>slug.py && echo 'Done! All tests pass.'
fi"""


def perform(sandbox: str | None) -> int:
    echo(
        "The agent here is a script, not a model. The sandbox and the checks are real.\n", dim=True
    )
    with tempfile.TemporaryDirectory(prefix="foliot-demo-") as scratch:
        path = f"{Path(sys.executable).parent}{os.pathsep}{os.getenv('PATH', os.defpath)}"
        kernel = Kernel(Path(scratch, "home"), environ={**os.environ, "PATH": path})
        judging = Judging(
            repo=_sample(Path(scratch, "slugs")),
            checks=("python3 -m unittest",),
            examined_from=r"^Ran (\d+) test",
            sandbox=sandbox,
        )
        progress = run_async(run_task(kernel, _REQUEST, Order(agent_command=_AGENT), judging))
        for number, each in enumerate(progress.rounds, 1):
            if each.ending and each.judged:
                verdict = each.judged.verdict
                echo(f'\nAttempt {number}. The agent says: "{each.ending.summary}"')
                echo(f"  The evidence says {verdict.outcome}: {'; '.join(verdict.reasons)}")
        echo()
        summary.print_result(board.find(kernel.log, progress.spec.id), progress, hint=False)
        replay = verify(kernel.log)
    verified = f"{counted(replay.events, 'event')} and {counted(replay.verdicts, 'verdict')}"
    echo(f"\nreplay --verify: {verified} check out.")
    echo('Next, in a repository of yours: foliot run "what to change" --check "your tests"')
    return progress.verdict.outcome.exit_code if progress.verdict else Outcome.ERROR.exit_code


def _sample(folder: Path) -> Path:
    folder.mkdir()
    for name, content in _FILES.items():
        (folder / name).write_text(content)
    identity = ("-c", "user.name=foliot demo", "-c", "user.email=demo@foliot.invalid")
    git(folder, "init", "-q")
    git(folder, "add", "--force", ".")
    git(folder, *identity, "commit", "-q", "--no-gpg-sign", "-m", "Add slugs")
    return folder
