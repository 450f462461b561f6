"""The log as lines for people."""

from collections.abc import Iterator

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
            detail = str(entry.data.get("title") or entry.data.get("branch") or "")
    when = entry.time[:19].replace("T", " ")
    yield f"{when}Z  {entry.subject or '-'}  {entry.type}  {first_line(detail, 300)}".rstrip()


def activity_line(activity: Activity) -> str:
    label = " ".join(filter(None, [activity.deed, activity.tool]))
    return f"    {label}: " + activity.text.strip().replace("\n", "\n      ")
