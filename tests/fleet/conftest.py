"""A plan's folder, and a model that follows a script of its own for each seat."""

import json
import re

import pytest

from foliot_kit.anthropic import scripted_anthropic
from foliot_kit.scripted import Turn
from support import finish, write_files

SHAPE = {"name": "small", "model": "claude-haiku-4-5", "price_per_m": {"in": 1, "out": 5}}
SEAT = {
    "shape": "small",
    "goal": "answer",
    "seed": "../../seed",
    "writable": ["answer.txt", "notes/"],
    "test_command": "grep -x 42 answer.txt 2>&1 | tail -3",
    "grade_command": 'cmp answer.txt "$FLEET_ROOT/hidden/answer"',
}


class Hall:
    def __init__(self, user):
        self.user, self.root = user, user.home / "evals"
        self.plan, self.out = self.root / "plans/one/plan.json", user.home / "out"
        self.seats, self.scripts = [], {}
        files = {"seed/answer.txt": "41\n", "seed/src/tax.ts": "tax", "hidden/answer": "42\n"}
        write_files(self.root, files)
        self.shape("small")

    def shape(self, name, **fields):
        write_files(
            self.root, {f"catalog/{name}.json": json.dumps(SHAPE | {"name": name} | fields)}
        )

    def seat(self, name, *script, **fields):
        """Add a seat whose model gives these turns, and the last one for ever."""
        self.scripts[name] = list(script)
        write_files(self.plan.parent, {f"{len(self.seats)}.md": f"You are <{name}>."})
        self.seats.append({**SEAT, "id": name, "prompt_file": f"{len(self.seats)}.md", **fields})

    def reply(self, request):
        script = self.scripts[re.search("You are <(.*?)>", request.text)[1]] or [Turn("Hm.")]
        return script.pop(0) if len(script) > 1 else script[0]

    def start(self, *flags, **options):
        self.plan.write_text(json.dumps({"name": "one", "baseline": "", "seats": self.seats}))
        return self.user.start("fleet", "run", self.plan, self.out, "--json", *flags, **options)

    def run(self, *flags, **options):
        return finish(self.start(*flags, **options))

    def receipt(self, name):
        return json.loads((self.out / f"items/{name}.json").read_text())

    def requests(self, name):
        return [each for each in self.api.requests if f"<{name}>" in each.text]

    def results(self, name):
        """Return what each of a seat's tool calls gave its model."""
        messages = self.requests(name)[-1].body["messages"]
        blocks = [b for m in messages if isinstance(m["content"], list) for b in m["content"]]
        return [each["content"] for each in blocks if each["type"] == "tool_result"]


@pytest.fixture
def hall(user):
    hall = Hall(user)
    with scripted_anthropic(hall.reply) as hall.api:
        user.use(hall.api)
        yield hall
