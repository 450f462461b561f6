"""Making a mould: base is built in a slot, so that setup sees it at its usual path, and copied."""

import filecmp
import re
import stat

import attrs

from foliot import Blobs, Change, Edit, Folder, NoReading, Tree, Venue, in_thread, try_lock
from foliot_workspaces.entries import stored_file
from foliot_workspaces.lockfiles import is_lock, relock_commands, sorted_locks
from foliot_workspaces.manifests import manifest_edits
from foliot_workspaces.moulds import Mould, backdate
from foliot_workspaces.registries import Registries
from foliot_workspaces.setup import run_online
from foliot_workspaces.slots import Slot, remove
from foliot_workspaces.source import Source
from foliot_workspaces.tracing import Inputs, Trace, holds

_NPM_PACKAGE = re.compile(r".*/node_modules/(@[^/]+/)?[^/.][^/]*(?=/)")
_INSTALLED = re.compile(r"/(node_modules|\.?venv)/|^home/")


@attrs.frozen
class Wants:
    """What setup is shown of a change."""

    edits: tuple[Edit, ...] = ()
    relock: tuple[str, ...] = ()
    """Lock files of the change that were not believed, to be made again from the base's."""

    @classmethod
    def of(cls, change: Change, blobs: Blobs) -> "Wants":
        locks, suspect = sorted_locks(change, blobs)
        return cls((*manifest_edits(change, blobs), *locks), tuple(suspect))

    @property
    def locks(self) -> list[str]:
        return [*filter(is_lock, (edit.path for edit in self.edits)), *self.relock]

    def __bool__(self) -> bool:
        return bool(self.edits or self.relock)


@attrs.frozen
class Casting:
    venue: Venue
    source: Source
    mould: Mould
    slot: Slot
    tree: Tree
    shared_inside: str

    async def at_base(self, family: str | None) -> None:
        """Set base up, unless a mould of the same `family` had the same inputs."""
        tracked, inputs = await in_thread(self._lay_out), None
        if setup := self.venue.spec.setup:
            inputs = await in_thread(self._borrow, family) if family else None
            if inputs is None:
                restore = self._keeping_locks(tracked)
                trace = await in_thread(Trace, self._files.root) if family else None
                await run_online(self.venue, self.tree, [setup], trusted=True)
                inputs = await in_thread(trace.inputs, self.venue.spec.folder) if trace else None
                await in_thread(self._restore, restore)
        await in_thread(self._finish, tracked, (family, inputs) if family and inputs else None)

    async def with_dependencies(self, wants: Wants, base: Mould) -> None:
        """Set up for a change's dependencies. `base` has what only install scripts can make."""
        try:
            tracked = await self._set_up(wants, None)
        except NoReading as failure:
            # Base may need a package that has to be built, and has built it already.
            try:
                tracked = await self._set_up(wants, base)
            except NoReading:
                raise failure from None
        await in_thread(base.add_to, self.slot.files, lambda path: self._is_scripted(base, path))
        await in_thread(self._finish, tracked, None)

    async def _set_up(self, wants: Wants, on_top_of: Mould | None) -> list[str]:
        tracked = await in_thread(self._lay_out)
        if on_top_of:
            await in_thread(on_top_of.add_to, self.slot.files)
        restore = self._keeping_locks(tracked)
        restore += [
            Edit(edit.path, None, edit.before) for edit in wants.edits if not is_lock(edit.path)
        ]
        restore += [Edit(path, None, None) for path in wants.locks if path not in tracked]
        self._files.apply(wants.edits, self.venue.host.blobs)
        relock = relock_commands(wants.relock, self.tree.work.target)
        await run_online(
            self.venue, self.tree, [*relock, self.venue.spec.setup or ""], trusted=False
        )
        await in_thread(self._restore, restore)
        return tracked

    @property
    def _files(self) -> Folder:
        return Folder(self.slot.files / "tree")

    def _lay_out(self) -> list[str]:
        remove(self.mould.path)
        remove(self.slot.files)
        root, shared = self._files.root, self.mould.shared
        for folder in (root, self.slot.files / "home", shared):
            folder.mkdir(parents=True)
        tracked = self.source.lay_out(self.venue.spec.origin, root, shared, self.shared_inside)
        backdate(root, tracked)
        if self.venue.spec.setup:
            self.mould.note_laid_out(self.slot.files)
        return tracked

    def _keeping_locks(self, tracked: list[str]) -> list[Edit]:
        """Return edits that undo whatever an installer does to base's lock files."""
        blobs, root = self.venue.host.blobs, self._files.root
        return [Edit(p, None, stored_file(root / p, blobs)) for p in tracked if is_lock(p)]

    def _restore(self, edits: list[Edit]) -> None:
        blobs, root = self.venue.host.blobs, self._files.root
        self._files.apply([e for e in edits if stored_file(root / e.path, blobs) != e.after], blobs)

    def _finish(self, tracked: list[str], lineage: tuple[str, Inputs] | None) -> None:
        if self.venue.spec.setup:
            made = (p for p, mode in self.mould.products(self.slot.files) if stat.S_ISREG(mode))
            Registries.of(self.venue.host.environ).refuse_leaks(Folder(self.slot.files), made)
        self.mould.cast_from(self.slot.files, tracked, lineage)
        self.slot.adopt()

    def _borrow(self, family: str) -> Inputs | None:
        for path in self.mould.path.parent.parent.glob("*/mould"):
            with try_lock(path.parent.with_suffix(".lock"), shared=True) as is_safe:
                donor = Mould(path)
                inputs = donor.inputs(family) if is_safe and donor.is_ready else None
                if inputs and holds(self._files.root, inputs):
                    donor.add_to(self.slot.files)
                    return inputs
        return None

    def _is_scripted(self, base: Mould, path: str) -> bool:
        """Whether something that only base's setup made is the work of a script that was off."""
        if package := _NPM_PACKAGE.match(path):
            then, now = (
                files / package[0] / "package.json" for files in (base.files, self.slot.files)
            )
            return then.is_file() and now.is_file() and filecmp.cmp(then, now, shallow=False)
        return not _INSTALLED.search(path)
