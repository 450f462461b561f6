"""Handing out trees. Under `$FOLIOT_HOME/trees`:

KEY/mould     the pristine copy for one base, setup and set of toolchains
KEY/work-N    slots for agents; `holder` marks one that holds work
KEY/check-N   slots for checks, which no agent is ever given
held/NAME     a link to the slot that a holder has
"""

import os
from collections.abc import AsyncIterator, Callable
from contextlib import AsyncExitStack, asynccontextmanager, suppress
from pathlib import Path
from typing import ParamSpec, TypeVar

import attrs

from foliot import (
    Change,
    Edit,
    Folder,
    Glimpse,
    Host,
    Mount,
    NoReading,
    Origin,
    Tree,
    Venue,
    Workspace,
    digest,
    in_thread,
    locked,
)
from foliot_workspaces.capture import capture
from foliot_workspaces.casting import Casting, Wants
from foliot_workspaces.eviction import make_room
from foliot_workspaces.glimpse import glimpse
from foliot_workspaces.installs import import_path
from foliot_workspaces.lockfiles import locks_of
from foliot_workspaces.moulds import Mould
from foliot_workspaces.patches import patch
from foliot_workspaces.pools import Pools
from foliot_workspaces.relocking import relocked
from foliot_workspaces.setup import activated
from foliot_workspaces.slots import Slot
from foliot_workspaces.source import Source

P = ParamSpec("P")
T = TypeVar("T")


class Trees:
    def __init__(self, host: Host, source: Source) -> None:
        self._root = host.home / "trees"
        self._blobs = host.blobs
        self._source = source
        self._pools = Pools()
        self._import_paths: dict[tuple[Path, str, str], dict[str, str]] = {}

    @asynccontextmanager
    async def fresh(self, venue: Venue, change: Change) -> AsyncIterator[Tree]:
        async with self._slot(venue, change, "check") as slot:
            yield await self._tree(venue, slot)

    @asynccontextmanager
    async def lease(self, venue: Venue, holder: str, change: Change) -> AsyncIterator[Workspace]:
        link = self._link(holder)
        is_resumed = (link / "files" / "tree").is_dir() and (link / "holder").exists()
        if is_resumed:
            slot = Slot(link.resolve())
        else:
            await self.release(holder)
            async with self._slot(venue, change, "work") as slot:
                if change.edits:
                    await in_thread(Folder(slot.files / "tree").apply, change.edits, self._blobs)
                link.parent.mkdir(exist_ok=True)
                link.symlink_to(os.path.relpath(slot.path, link.parent))
                (slot.path / "holder").write_text(holder)

        async def take() -> Change:
            mould = _mould(venue, slot)
            now = await _soon(mould, capture, slot, mould, self._source, self._blobs, change.base)
            needs_locks = venue.spec.setup and _declared(now) != _declared(change)
            return await self._relocked(venue, now, mould) if needs_locks else now

        async def peek() -> Glimpse:
            return await in_thread(glimpse, slot, _mould(venue, slot), self._source)

        yield Workspace(await self._tree(venue, slot), is_resumed, take, peek)

    async def release(self, holder: str) -> None:
        link = self._link(holder)
        with suppress(FileNotFoundError):
            if (link / "holder").read_text() == holder:
                (link / "holder").unlink()
        link.unlink(missing_ok=True)

    async def patch(self, change: Change) -> bytes:
        return await in_thread(patch, change, self._blobs)

    async def export(self, origin: Origin, folder: Path) -> None:
        await in_thread(self._source.export, origin, folder)

    def _link(self, holder: str) -> Path:
        return self._root / "held" / digest(holder)[:32]

    @asynccontextmanager
    async def _slot(self, venue: Venue, change: Change, pool: str) -> AsyncIterator[Slot]:
        """Yield a free slot in its pristine state, making the mould first if there is none."""
        wants = Wants.of(change, self._blobs) if venue.spec.setup else Wants()
        environment = self._root / digest(venue.spec.origin, _family(venue), wants)[:24]
        async with AsyncExitStack() as stack:
            await stack.enter_async_context(locked(environment.with_suffix(".lock"), shared=True))
            slot = await self._pools.take(environment, pool, stack)
            os.utime(environment)
            mould = _mould(venue, slot)
            if not mould.is_ready:
                async with locked(mould.path.with_suffix(".lock")):
                    if not mould.is_ready:
                        await self._make(venue, slot, change, wants)
                        await in_thread(make_room, self._root)
            await _soon(mould, slot.reset, mould.files)
            yield slot

    async def _make(self, venue: Venue, slot: Slot, change: Change, wants: Wants) -> None:
        mould = _mould(venue, slot)
        inside = _shared(venue, mould).target
        casting = Casting(venue, self._source, mould, slot, _mounts(venue, slot), inside)
        if wants:
            async with self._slot(venue, Change(change.base), "check") as plain:
                await casting.with_dependencies(wants, _mould(venue, plain))
        else:
            await casting.at_base(_family(venue) if venue.sandbox.relocates else None)

    async def _relocked(self, venue: Venue, change: Change, mould: Mould) -> Change:
        """A lock that cannot be made is left as it is: setup will say why, as a verdict."""
        if locks := locks_of(change.dependencies, mould.tracked()):
            with suppress(NoReading):
                async with self.fresh(venue, Change(change.base)) as base:
                    return await relocked(venue, base, change, locks)
        return change

    async def _tree(self, venue: Venue, slot: Slot) -> Tree:
        mould, tree = _mould(venue, slot), _mounts(venue, slot)
        shared = (_shared(venue, mould),) if any(mould.shared.iterdir()) else ()
        env = activated(mould.files, tree, venue)
        if shared or venue.spec.setup:  # otherwise it is a plain folder, which nothing installed
            key = (mould.path, tree.work.target, venue.spec.folder)
            if key not in self._import_paths:
                self._import_paths[key] = await in_thread(import_path, mould.files, tree, venue)
            env |= self._import_paths[key]
        return attrs.evolve(tree, shared=shared, env=env)


def holders(home: Path) -> list[str]:
    """Return the names of those who have a workspace now."""
    found = []
    for mark in (home / "trees").glob("*/work-*/holder"):
        with suppress(FileNotFoundError):
            found.append(mark.read_text())
    return sorted(found)


def _family(venue: Venue) -> str:
    """All that setup depends on, but for the files of base."""
    spec = venue.spec
    setup = spec.setup and (spec.setup, spec.place, spec.folder, venue.sandbox.fingerprint())
    return digest(spec.origin.location, setup, venue.sandbox.relocates, str(venue.host.home))


async def _soon(mould: Mould, work: Callable[P, T], *args: P.args, **kwargs: P.kwargs) -> T:
    """A thread fights for the interpreter at every file, which for a small tree is most of it."""
    return work(*args, **kwargs) if mould.is_small else await in_thread(work, *args, **kwargs)


def _declared(change: Change) -> list[Edit]:
    return [edit for edit in change.edits if edit.path in change.dependencies]


def _mould(venue: Venue, slot: Slot) -> Mould:
    # What setup installs remembers its path. Without one path for all, each slot has its own.
    is_own = venue.spec.setup and not venue.sandbox.relocates
    return Mould(slot.path.parent / (f"mould-{slot.path.name}" if is_own else "mould"))


def _shared(venue: Venue, mould: Mould) -> Mount:
    return Mount(mould.shared, "/foliot/shared" if venue.sandbox.relocates else str(mould.shared))


def _mounts(venue: Venue, slot: Slot) -> Tree:
    def mount(name: str, place: str) -> Mount:
        source = slot.files / name
        return Mount(source, place if venue.sandbox.relocates else str(source), writable=True)

    work, home = mount("tree", venue.spec.place), mount("home", "/foliot/home")
    return Tree(work, home, (_shared(venue, _mould(venue, slot)),))
