"""A task's result, for programs and for people."""

from collections.abc import Iterator
from typing import Any

import attrs

from foliot import Finding, Log, Progress, Stop, counted, dollars, first_line, listing
from foliot.cli import echo, table
from foliot_tasks.board import Card

_COLOURS = {"pass": "green", "review": "yellow", "fail": "red", "error": "magenta"}
_GROUPS = {
    "fixed": "fixed",
    "broken": "broken",
    "skipped": "skipped",
    "gone": "gone",
    "rewritten": "rewritten",
    "retired": "removed, but still true",
    "flaky": "flaky",
    "still_red": "red at base too",
    "new_red": "new and red",
    "new_proving": "new and red at base",
    "new_idle": "new and proving nothing",
}
_STOPS = {
    Stop.OUT_OF_ATTEMPTS: "no attempts were left",
    Stop.SAME_FAILURE: "it failed in the same way twice",
    Stop.BUDGET: "the budget was spent",
}


def as_json(card: Card, progress: Progress, log: Log) -> dict[str, Any]:
    verdict, ending, spec = progress.verdict, progress.ending, progress.spec
    return {
        "task": card.task,
        "state": card.state,
        "verdict": verdict.outcome if verdict else None,
        "reasons": verdict.reasons if verdict else (),
        "attempts": attempts(progress),
        "cost_usd": cost(card, progress),
        "reported_cost_usd": _reported_cost(progress),
        "budget_usd": spec.budget_usd,
        "billing": progress.spend.billing,
        "usage": progress.spend.usage if progress.spend.calls else None,
        "branch": card.branch,
        "base": spec.origin.digest,
        "tree": verdict.tree if verdict else None,
        "files": [edit.path for edit in progress.change.edits],
        "request": spec.request,
        "agent": spec.worker.agent if spec.worker else None,
        "models": progress.spend.models,
        "sandbox": spec.confinement.sandbox,
        "unenforced": verdict.unenforced if verdict else None,
        "ending": {"reason": ending.reason, "summary": ending.summary} if ending else None,
        "stopped": progress.stopped,
        "evidence": [_evidence_json(finding, log) for finding in progress.findings],
    }


def attempts(progress: Progress) -> int:
    return sum(each.judged is not None for each in progress.rounds)


def cost(card: Card, progress: Progress) -> float | None:
    return None if progress.cost_usd is None else card.cost_usd


def _reported_cost(progress: Progress) -> float | None:
    costs = [each.ending.report.cost_usd if each.ending else None for each in progress.rounds]
    return None if None in costs or not costs else round(sum(filter(None, costs)), 10)


def _evidence_json(finding: Finding, log: Log) -> dict[str, Any]:
    now = finding.now
    return {
        "check": finding.check.name,
        "role": finding.check.role,
        "ok": now.ok,
        "examined": now.examined,
        "ok_at_base": finding.base.ok if finding.base else None,
        "exit_code": now.exit_code,
        "timed_out": now.timed_out,
        "tests": now.tests,
        "edited": now.edited,
        "summary": now.summary or None,
        "details": now.details,
        "output_file": str(log.blobs.path(now.output)) if now.output else None,
    }


def print_result(card: Card, progress: Progress, *, hint: bool = True) -> None:
    verdict = progress.verdict
    word = verdict.outcome if verdict else card.state
    echo(f"{word.upper()}  {card.task}", fg=_COLOURS.get(word), bold=True)
    for reason in verdict.reasons if verdict else ():
        echo(f"  {reason}")
    if rows := [row for finding in progress.findings for row in _evidence_rows(finding)]:
        echo("\n" + "\n".join(f"  {line}" for line in table(rows).split("\n")))
    echo()
    for line in _account(card, progress):
        echo(f"  {line}")
    if hint:
        echo(f"  Next: foliot {'diff' if card.branch else 'log'} {card.task}")


def _evidence_rows(finding: Finding) -> Iterator[list[str]]:
    check, base, now = finding.check, finding.base, finding.now
    colour = "timed out" if now.timed_out else "green" if now.ok else "red"
    turn = (
        colour
        if base is None or base.ok == now.ok
        else f"{'green' if base.ok else 'red'} → {colour}"
    )
    count = "" if now.examined is None else f", {now.examined:,} examined"
    yield [check.role, f"{first_line(check.name, 60)}: {turn}{count}"]
    if now.summary:
        yield ["", f"  {now.summary}"]
    for group, tests in attrs.asdict(now.tests).items() if now.tests else ():
        if tests:
            yield ["", f"  {_GROUPS[group]}: {listing(tests)}"]


def _account(card: Card, progress: Progress) -> Iterator[str]:
    spec, verdict, ending = progress.spec, progress.verdict, progress.ending
    spent = cost(card, progress)
    if spec.worker:
        billing = f" ({progress.spend.billing})" if progress.spend.billing else ""
        why = f"; stopped because {_STOPS[progress.stopped]}" if progress.stopped in _STOPS else ""
        money = f"{dollars(spent)} of {dollars(spec.budget_usd)}{billing}"
        yield f"{counted(attempts(progress), 'attempt')}, spent {money}{why}"
    reported = _reported_cost(progress)
    if reported is not None and abs(reported - (progress.cost_usd or 0)) > 0.01 * reported + 1e-4:
        yield f"The agent's own figure, {dollars(reported)}, disagrees with the meter."
    if ending and ending.summary and not (verdict and ending.summary in verdict.reasons):
        yield f"The agent's ending ({ending.reason}): {first_line(ending.summary, 200)}"
    if verdict and verdict.unenforced:
        yield f"Sandbox {verdict.sandbox}: {', '.join(verdict.unenforced)} were not confined."
    if card.branch:
        yield f"{counted(len(progress.change.edits), 'file')} changed, on the branch {card.branch}"
