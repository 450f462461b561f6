"""Checks that are one command (gates, graders), and the scope of a change."""

from foliot import Checker, Evidence, Trial, hookimpl
from foliot_check_command.reading import count_pattern, evidence_of
from foliot_check_command.scope import Scope, ScopeChecker

__all__ = ["Scope", "count_pattern", "evidence_of"]


class CommandChecker:
    async def check(self, trial: Trial) -> Evidence:
        async with trial.room() as room:
            ran = await room.run(trial.check.command, timeout=trial.check.timeout)
        return await evidence_of(ran, trial, at_base=trial.is_baseline)


@hookimpl
def foliot_checker(name: str) -> Checker | None:
    if name == "command":
        return CommandChecker()
    return ScopeChecker() if name == "scope" else None
