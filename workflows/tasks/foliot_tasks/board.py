"""Every task at a glance: the fold behind `status`."""

from pathlib import Path

import attrs

from foliot import BadInput, Entry, Fold, Log, is_locked, listing, suggestion

_STEPS = {
    "attempt.started": "baseline",
    "attempt.resumed": "working",
    "round.started": "working",
    "round.captured": "checking",
}
ACTIVE = frozenset(["starting", *_STEPS.values()])


@attrs.frozen
class Card:
    task: str
    title: str
    repository: str
    opened: str
    state: str = "starting"
    verdict: str | None = None
    cost_usd: float | None = 0
    branch: str | None = None


@attrs.define
class Board:
    cards: dict[str, Card] = attrs.field(factory=dict)


def _step(board: Board, entry: Entry) -> Board:
    task, data = entry.subject or "", entry.data
    if entry.type == "task.opened":
        board.cards[task] = Card(task, data["title"], data["repository"], entry.time)
    elif card := board.cards.get(task):
        board.cards[task] = _after(card, entry)
    return board


def _after(card: Card, entry: Entry) -> Card:
    data = entry.data
    match entry.type:
        case kind if kind in _STEPS:
            verdict = None if kind == "round.started" else card.verdict
            return attrs.evolve(card, state=_STEPS[kind], verdict=verdict)
        case "model.used":
            is_known = card.cost_usd is not None and data["cost_usd"] is not None
            total = round(card.cost_usd + data["cost_usd"], 10) if is_known else None
            return attrs.evolve(card, cost_usd=total)
        case "attempt.judged":
            return attrs.evolve(card, verdict=data["verdict"]["outcome"])
        case "attempt.stopped":
            is_paused = data["why"] in ("question", "interrupted")
            return attrs.evolve(card, state=data["why"] if is_paused else "finished")
        case "task.branched":
            return attrs.evolve(card, branch=data["branch"])
    return card


_BOARD = Fold("tasks-1", Board, _step)


def cards(log: Log) -> list[Card]:
    """Return every task, oldest first. One whose process has died is shown as interrupted."""
    before = _BOARD(log).cards.values()
    idle = {c.task for c in before if c.state in ACTIVE and not is_locked(task_lock(log, c.task))}
    # Fold again, in case a task finished between the first fold and the look at its lock.
    return [
        attrs.evolve(card, state="interrupted")
        if card.task in idle and card.state in ACTIVE
        else card
        for card in (_BOARD(log).cards.values() if idle else before)
    ]


def task_lock(log: Log, task: str) -> Path:
    return log.lock_of(f"task {task}")


def find(log: Log, name: str) -> Card:
    """Return the task that `name` is the id, the branch or an unambiguous start of."""
    name = name.removeprefix("foliot/")
    known = {card.task: card for card in cards(log)}
    matches = [name] if name in known else [task for task in known if task.startswith(name)]
    if len(matches) > 1:
        raise BadInput(f"{name!r} could be {listing(matches)}. Type more of it.")
    if not matches:
        remedy = suggestion(name, list(known)[-10:]) if known else "start one with `foliot run`"
        raise BadInput(f"there is no task {name!r}; {remedy}")
    return known[matches[0]]
