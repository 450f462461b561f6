"""A small shell project with a hand-written corpus, and `foliot bench` run in this process."""

import hashlib
import json
import os
from unittest import mock

import pytest
from click.testing import CliRunner

from foliot.cli import main
from support import Done, write_files

BUGGY = "add() { echo $(($1 - $2)); }\nhalf() { echo $(($1 / 3)); }\n"
SUITE = ". ./calc.sh; test $(add 0 0) = 0 && echo '1 passed'\n"
MEND_ADD = "sed -i 's/$1 - $2/$1 + $2/' calc.sh"
MEND_HALF = "sed -i 's,$1 / 3,$1 / 2,' calc.sh"


def check_of(call, result):
    return f'. ./calc.sh\ntest "$({call})" = {result} || exit 1\necho examined=1\n'


class Lab:
    """Two tasks in a row, so that they share a commit."""

    mend = f"{MEND_ADD}; {MEND_HALF}"
    mend_add = MEND_ADD

    def __init__(self, user):
        self.user, self.root = user, user.data / "bench"

    def populate(self):
        commit, mended = self.user.commit, BUGGY.replace("-", "+")
        self.commits = [
            commit({"calc.sh": BUGGY, "suite.sh": SUITE}, "Start"),
            commit({"calc.sh": mended}, "Mend add (#4)"),
            commit({"calc.sh": mended.replace("3", "2")}, "Mend half (#5)"),
        ]
        self.task("add", check_of("add 2 3", 5))
        self.task("half", check_of("half 8", 4), 1, **{"class": "feature"})
        self.rules(defect=1, feature=1)
        self.arms(good=self.mend, idle="true")
        return self.commit()

    def task(self, name, check, step=0, files=(), **fields):
        """Write a task with every field that the Go program requires, but for the clock."""
        request = fields.get("request", f"Make {name} give the right answer.")
        url = f"https://github.com/acme/calc/pull/{4 + step}"
        task = {
            "id": name,
            "class": "defect",
            "request": request,
            "request_sha256": hashlib.sha256(request.encode()).hexdigest(),
            "repository": str(self.user.repo),
            "base_sha": self.commits[step],
            "landed_sha": self.commits[step + 1],
            "pull_request": url,
            "visible_check": "sh suite.sh",
            "scope": {"discover": True},
            "history": {"source": "done.md", "item": name, "text": url},
            **fields,
        }
        checks = {**({"check.sh": check} if check else {}), **dict(files)}
        write_files(self.root, {f"corpus/v1/{name}/task.json": json.dumps(task)})
        write_files(self.root / "checks" / name, checks)

    def rules(self, more=(), **classes):
        rules = {
            "classes": classes,
            "history_refusals": [{"what": "a secret", "pattern": "password"}],
            "visible_examined_from": r"(\d+) passed",
            "clock": {"kind": "node"},
            **dict(more),
        }
        write_files(self.root, {"corpus/v1/corpus.json": json.dumps(rules)})

    def arms(self, profile=(), **arms):
        """Write the profile. An arm that is given as text is a shell command."""
        listed = [
            {"name": name, "cap_usd": 1, **(self.command(arm) if isinstance(arm, str) else arm)}
            for name, arm in arms.items()
        ]
        text = json.dumps({"arms": listed, **dict(profile)})
        write_files(self.user.data, {"profile/bench.json": text})

    @staticmethod
    def command(script, **options):
        return {"adapter": "command", "options": {"command": script, **options}}

    def commit(self):
        for step in (("init", "-q"), ("add", "-A"), ("commit", "-q", "--allow-empty", "-m", "-")):
            self.user.git(*step, cwd=self.root)
        return self

    def __call__(self, *arguments, corpus="v1"):
        words = ["bench", *map(str, arguments), *(["--corpus", corpus] if corpus else [])]
        with mock.patch.dict(os.environ, self.user.env, clear=True):
            result = CliRunner().invoke(main, words, catch_exceptions=False)
        return Done(result.exit_code, result.stdout, result.stderr)

    def run(self, *flags, budget=100):
        return self("run", "--budget-usd", budget, *flags)

    def logged(self, kind):
        return [each["data"] for each in self.user.events(kind)]

    def attempts(self, part):
        return [e["subject"] for e in self.user.events("attempt.started") if part in e["subject"]]


@pytest.fixture
def bare(user):
    return Lab(user)


@pytest.fixture
def lab(bare):
    return bare.populate()
