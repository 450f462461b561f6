"""Checking a whole home from the log alone. It loads no plugin and writes nothing."""

import hashlib

import attrs

from foliot.codec import dumps
from foliot.errors import LogDamaged, Refusal
from foliot.events import ATTEMPT_EVENTS, AttemptJudged
from foliot.log import START, Entry, Log, Position
from foliot.progress import Progress, advance
from foliot.verdict import decide

__all__ = ["Replay", "verify"]


@attrs.frozen
class Replay:
    events: int
    blobs: int
    attempts: int
    verdicts: int
    head: str
    state: str
    """The hash of every attempt's folded state."""
    torn_bytes: int
    """The size of an unfinished last line, which the next writer will set aside."""


def verify(log: Log) -> Replay:
    """Check the chain and the blobs, recompute every verdict, and fold twice."""
    attempts: dict[str, Progress] = {}
    blobs: set[str] = set()
    head, verdicts = START, 0
    for entry in log.read():
        head = entry.position
        for blob in entry.blobs:
            if blob not in blobs:
                blobs.add(blob)
                _check_blob(log, entry, blob)
        verdicts += _fold(log, attempts, entry, recompute=True)
    state = _state_hash(attempts)
    if state != _state_hash(_fold_again(log, head)):
        raise Refusal(f"two folds of {log.path} disagree. That is a bug in foliot: report it.")
    return Replay(head.seq, len(blobs), len(attempts), verdicts, head.hash, state, _torn(log, head))


def _fold_again(log: Log, head: Position) -> dict[str, Progress]:
    attempts: dict[str, Progress] = {}
    for entry in log.read():
        if entry.seq > head.seq:
            break
        _fold(log, attempts, entry, recompute=False)
    return attempts


def _fold(log: Log, attempts: dict[str, Progress], entry: Entry, *, recompute: bool) -> bool:
    """Fold an entry into `attempts`, and return whether it was a verdict."""
    subject = entry.subject or ""
    before = attempts.get(subject)
    try:
        event = ATTEMPT_EVENTS.decode(entry)
        after = advance(before, entry, event)
    except (LookupError, TypeError, ValueError):
        raise LogDamaged(log.path, entry.seq, f"this {entry.type} event is malformed") from None
    if after:
        attempts[subject] = after
    if not isinstance(event, AttemptJudged):
        return False
    if recompute:
        if before is None:
            raise LogDamaged(log.path, entry.seq, "this verdict belongs to no attempt")
        # Reasons are prose, which later versions may reword.
        again = decide(before.case(event.evidence, event.fault))
        if attrs.evolve(again, reasons=event.verdict.reasons) != event.verdict:
            problem = f"this verdict does not follow from its evidence, which gives {again.outcome}"
            raise LogDamaged(log.path, entry.seq, problem)
    return True


def _check_blob(log: Log, entry: Entry, blob: str) -> None:
    try:
        log.blobs.get(blob)
    except Refusal as refusal:
        raise Refusal(f"{log.path}, line {entry.seq}: its blob {refusal}") from None


def _state_hash(attempts: dict[str, Progress]) -> str:
    state = hashlib.sha256()
    for progress in attempts.values():
        state.update(dumps(progress))
    return state.hexdigest()


def _torn(log: Log, head: Position) -> int:
    if not log.path.exists():
        return 0
    with log.path.open("rb") as file:
        file.seek(head.offset)
        line = file.readline()
    return 0 if line.endswith(b"\n") else len(line)
