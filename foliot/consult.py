"""One bounded question to an agent. It is metered and confined, but nothing is judged.

The agent gets an empty tree, so no one waits for setup: all that it may know is in the request.
"""

import shutil
import tempfile
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, closing
from pathlib import Path
from typing import TYPE_CHECKING, Any

import attrs

from foliot.briefing import first_brief
from foliot.contracts import Ability, Mount, Tree, Workspace
from foliot.errors import Refusal
from foliot.locks import locked, try_lock
from foliot.log import Event
from foliot.meter import Purse
from foliot.shift import Shift
from foliot.spec import Change, Spec
from foliot.transcript import Recorder
from foliot.work import Ending

if TYPE_CHECKING:
    from foliot.kernel import Kernel


async def consult(kernel: "Kernel", spec: Spec, schema: dict[str, Any]) -> Ending:
    spec = attrs.evolve(spec, setup=None, services=(), folder=".", interactive=False)
    parts = kernel.prepare(spec)
    if Ability.ANSWER not in parts.needs.abilities:
        raise Refusal("this agent cannot answer a single question. Choose another.")
    brief = attrs.evolve(first_brief(spec), prompt=spec.request, answer_schema=schema)
    kernel.log.make_home()

    async def record(event: Event) -> None:
        await kernel.record(spec.id, event)

    async def unchanged() -> Change:
        return spec.start

    def mount(folder: Path, place: str) -> Mount:
        folder.mkdir()
        return Mount(folder, place if parts.venue.sandbox.relocates else str(folder), True)

    async with _scratch(kernel.home / "cache" / "consults") as scratch:
        tree = Tree(mount(scratch / "tree", spec.place), mount(scratch / "home", "/foliot/home"))
        with closing(Recorder(scratch / "transcript")) as recorder:
            workspace = Workspace(tree, False, unchanged)
            shift = Shift(parts, workspace, recorder, record, (Purse(spec.budget_usd),))
            return await shift.run(brief, None)


@asynccontextmanager
async def _scratch(parent: Path) -> AsyncIterator[Path]:
    """Yield a temporary folder, having cleared away those that killed processes left."""
    lock = parent.with_suffix(".lock")
    with try_lock(lock) as is_alone:
        if is_alone:
            shutil.rmtree(parent, ignore_errors=True)
    async with locked(lock, shared=True):
        parent.mkdir(exist_ok=True)
        with tempfile.TemporaryDirectory(dir=parent, ignore_cleanup_errors=True) as folder:
            yield Path(folder)
