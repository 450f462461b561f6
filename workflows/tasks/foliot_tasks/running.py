"""Taking a task through its attempt, and leaving the work on its branch."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from foliot import (
    Attempt,
    Kernel,
    Progress,
    first_line,
    in_thread,
    locked,
    to_completion,
)
from foliot_tasks.board import task_lock
from foliot_tasks.events import TaskBranched, TaskOpened
from foliot_workspaces import Repository


async def carry_out(kernel: Kernel, repository: Repository, attempt: Attempt) -> Progress:
    spec = attempt.spec
    async with locked(task_lock(kernel.log, spec.id)):
        await kernel.record(spec.id, TaskOpened(first_line(spec.request), str(repository.root)))
        async with _branching(kernel, repository, attempt):
            return await attempt.run()


@asynccontextmanager
async def _branching(
    kernel: Kernel, repository: Repository, attempt: Attempt
) -> AsyncIterator[None]:
    """Put the work on its branch however the attempt ends."""
    try:
        yield
    finally:
        if attempt.has_started and attempt.progress.change.edits:
            await to_completion(_branch(kernel, repository, attempt.progress))


async def _branch(kernel: Kernel, repository: Repository, progress: Progress) -> None:
    spec, change, blobs = progress.spec, progress.change, kernel.log.blobs
    branch = f"foliot/{spec.id}"
    title = first_line(spec.request)
    body = "" if title == spec.request else f"{spec.request[:4000]}\n\n"
    message = f"{title}\n\n{body}Foliot-Task: {spec.id}\n"
    commit = await in_thread(repository.commit, change, blobs, branch, message)
    patch = await kernel.plugins.workspaces(spec.origin.workspaces).patch(change)
    stored = await in_thread(blobs.put, patch)
    await kernel.record(spec.id, TaskBranched(branch, commit, change.tree, stored))
