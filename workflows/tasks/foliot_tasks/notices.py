"""Telling the user's notifiers that a task needs them."""

import asyncio
from collections.abc import Iterable

from foliot import Kernel, Notice, Outcome, Progress, Trigger

TIMEOUT_SECONDS = 20
_TRIGGERS = {Outcome.PASS: Trigger.APPROVAL, Outcome.REVIEW: Trigger.DECISION}


async def announce(kernel: Kernel, progress: Progress, notifiers: Iterable[str]) -> list[str]:
    """Send the task's verdict, and return what went wrong: that never changes an outcome."""
    task, verdict = progress.spec.id, progress.verdict
    if verdict is None:
        return []
    trigger = _TRIGGERS.get(verdict.outcome, Trigger.BLOCKER)
    notice = Notice(
        trigger, task, f"{verdict.outcome}: {verdict.reasons[0]}.", f"foliot show {task}"
    )
    problems = []
    for name in notifiers:
        try:
            await asyncio.wait_for(kernel.plugins.notifier(name).notify(notice), TIMEOUT_SECONDS)
        except Exception as error:
            problems.append(f"the notifier {name!r} failed: {error!r}")
    return problems
