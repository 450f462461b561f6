"""The log as lines for people."""

from collections.abc import Iterator

import attrs

from foliot import (
    ATTEMPT_EVENTS,
    Activity,
    AgentSteered,
    AttemptJudged,
    AttemptStopped,
    Entry,
    Log,
    ModelUsed,
    RoundCaptured,
    activities,
    counted,
    dollars,
    first_line,
)


@attrs.frozen
class Moment:
    """Something that a supervisor saw or did, or a steer."""

    time: str
    type: str
    summary: str

    def __str__(self) -> str:
        return f"{_when(self.time)}  {self.type}  {' '.join(self.summary.split())}"


def timeline(log: Log, task: str) -> list[Moment]:
    return [
        Moment(entry.time, entry.type, _gist(entry))
        for entry in log.about([task])
        if entry.type.startswith("supervisor.") or entry.type == AgentSteered.TYPE
    ]


def _gist(entry: Entry) -> str:
    keys = ("summary", "text", "problem", "title", "branch")
    return next((str(entry.data[key]) for key in keys if entry.data.get(key)), "")


def _when(time: str) -> str:
    return f"{time[:19].replace('T', ' ')}Z"


def lines(entry: Entry, log: Log, *, transcripts: bool) -> Iterator[str]:
    event = ATTEMPT_EVENTS.decode(entry)
    if transcripts and isinstance(event, RoundCaptured) and event.transcript:
        yield from map(activity_line, activities(log.blobs.get(event.transcript)))
    match event:
        case ModelUsed(model, usage, cost):
            tokens = usage.input + usage.cache_read + usage.cache_write
            detail = f"{model}: {tokens:,} tokens in, {usage.output:,} out, {dollars(cost)}"
        case RoundCaptured(change, ending):
            detail = counted(len(change.edits), "file") + (f"; {ending.reason}" if ending else "")
        case AttemptJudged(verdict):
            detail = f"{verdict.outcome}: {'; '.join(verdict.reasons)}"
        case AgentSteered(text) | AttemptStopped(text):
            detail = text
        case _:
            detail = _gist(entry)
    when = _when(entry.time)
    yield f"{when}  {entry.subject or '-'}  {entry.type}  {first_line(detail, 300)}".rstrip()


def activity_line(activity: Activity) -> str:
    label = " ".join(filter(None, [activity.deed, activity.tool]))
    return f"    {label}: " + activity.text.strip().replace("\n", "\n      ")
