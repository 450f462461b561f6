"""A task that the user watches from start to verdict."""

from foliot import Blame, Kernel, Outcome, Progress, Spec, dollars
from foliot.cli import echo, emit_json
from foliot_tasks import board, summary
from foliot_tasks.judging import Judging, judged_spec
from foliot_tasks.live import live_line
from foliot_tasks.notices import announce
from foliot_tasks.ordering import Order, new_task_id, with_worker
from foliot_tasks.running import carry_out
from foliot_workspaces import Repository


async def run_task(kernel: Kernel, request: str, order: Order, judging: Judging) -> Progress:
    repository = Repository.find(judging.repo)
    spec, notes = await judged_spec(kernel, repository, judging, new_task_id(request))
    spec = with_worker(spec, request, order, kernel)
    route = kernel.prepare(spec).route
    # The verdict is about to be printed, so the terminal needs no notice of it.
    notifiers = [name for name in kernel.host.settings.notifiers or () if name != "terminal"]
    for name in notifiers:
        kernel.plugins.notifier(name)
    for note in notes:
        echo(note, err=True)
    _introduce(spec, route.upstream.billing if route else None)
    attempt = kernel.attempt(spec)
    async with live_line(attempt):
        progress = await carry_out(kernel, repository, attempt)
    for problem in await announce(kernel, progress, notifiers):
        echo(f"foliot: {problem}", err=True)
    return progress


def _introduce(spec: Spec, billing: str | None) -> None:
    assert spec.worker
    terms = [spec.worker.agent, spec.worker.model, billing, f"cap {dollars(spec.budget_usd)}"]
    terms.append(f"sandbox {spec.confinement.sandbox}")
    echo(f"{spec.id}: {', '.join(filter(None, terms))}", err=True)


def report(kernel: Kernel, progress: Progress, *, as_json: bool) -> int:
    """Print the result, and return the exit code."""
    card = board.find(kernel.log, progress.spec.id)
    if as_json:
        emit_json(summary.as_json(card, progress, kernel.log))
    else:
        summary.print_result(card, progress)
    judged = progress.judged
    if judged is None:
        return Outcome.REVIEW.exit_code
    is_refused = judged.fault and judged.fault.blame is Blame.INPUT
    return 2 if is_refused else judged.verdict.outcome.exit_code
