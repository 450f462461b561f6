"""The kernel: one home, its log and its plugins. Two kernels in a process share nothing."""

import asyncio
import os
from collections.abc import AsyncIterator, Awaitable, Callable, Iterable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractAsyncContextManager, nullcontext
from pathlib import Path
from typing import Any, TypeVar

from foliot.attempt import Attempt, Journal
from foliot.baselines import Baselines
from foliot.consult import consult
from foliot.contracts import Executor
from foliot.errors import BadInput, NoReading
from foliot.installed import find
from foliot.log import Entry, Event, Log, Position
from foliot.meter import Purse
from foliot.parts import Parts, gather
from foliot.plugins import Plugins
from foliot.progress import Progress, progress_of
from foliot.scheduler import Here, Limits, Scheduler, Sweep
from foliot.selfcheck import see_confine, see_start
from foliot.settings import Host, Settings
from foliot.spec import Confinement, Guarantee, Spec
from foliot.threads import Shared
from foliot.work import Ending

__all__ = ["Kernel", "blocking"]

T = TypeVar("T")
FOLLOW_SECONDS = 0.1


class Kernel:
    def __init__(
        self,
        home: str | os.PathLike[str],
        plugins: Iterable[object] = (),
        *,
        settings: Settings | None = None,
        environ: Mapping[str, str] | None = None,
        config_file: Path | None = None,
    ) -> None:
        """`plugins` are objects with hook implementations. They go before installed ones."""
        settings = settings or Settings()
        variables = {**settings.env, **(os.environ if environ is None else environ)}
        self.home = Path(home).resolve()
        self.log = Log(self.home)
        self.host = Host(self.home, self.log.blobs, settings, variables, config_file)
        self.plugins = Plugins(self.host, plugins)
        self.baselines = Baselines(self.home / "cache" / "baselines")
        self._sync = Shared(self.log.sync)

    async def confinement(self, sandbox: str | None = None) -> Confinement:
        """Choose a sandbox, having seen it start.

        One that was named, here or in the settings, is taken with whatever it enforces.
        Otherwise it is the first, by name, that enforces everything and is seen to.
        """
        self.log.make_home()
        if name := sandbox or self.host.settings.sandbox:
            await see_start(name, self.plugins.sandbox(name))
            return Confinement(name, self.plugins.sandbox(name).enforces)
        failures = []
        for name in self.plugins.names("sandbox"):
            try:
                if self.plugins.sandbox(name).enforces:
                    return await self.proven(name)
            except NoReading as failure:
                failures.append(str(failure))
        raise NoReading(" ".join(failures) or "no sandbox that confines is installed. Install one.")

    async def proven(self, name: str) -> Confinement:
        """Refuse an installed sandbox unless it enforces everything, and is seen to."""
        self.log.make_home()
        plugin, sandbox = find(self.plugins.installed, "sandbox", name), self.plugins.sandbox(name)
        if lacking := sorted(frozenset(Guarantee) - sandbox.enforces):
            raise NoReading(
                f"the sandbox {plugin.name!r} does not confine {', '.join(lacking)} on this "
                "machine, so it is used only when it is named."
            )
        await see_confine(plugin.name, sandbox, plugin.version, self.home / "cache" / "sandboxes")
        return Confinement(name)

    def prepare(self, spec: Spec, *, capped: bool = False) -> Parts:
        """Resolve a spec's plugins, programs and credential. It spends and logs nothing."""
        return gather(spec, self.plugins, self.host, capped=capped)

    def attempt(
        self, spec: Spec, purse: Purse | None = None, journal: Journal | None = None
    ) -> Attempt:
        """Return an attempt to run, resume, watch or steer. `purse` is money that it shares.

        With a `journal`, its events go there instead of to this kernel's log.
        """
        return Attempt(self, spec, purse, journal)

    def executor(self, cluster: str | None = None) -> AbstractAsyncContextManager[Executor]:
        """Return what runs a sweep's attempts: the cluster at an address, or this process."""
        if cluster is None:
            return nullcontext(Here(self))
        return self.plugins.clusters().connect(self, cluster)

    async def run(self, spec: Spec) -> Progress:
        return await self.attempt(spec).run()

    async def sweep(
        self,
        specs: Sequence[Spec],
        limits: Limits,
        *,
        resume: bool = True,
        executor: Executor | None = None,
        on_start: Callable[[Attempt], Awaitable[str | None]] | None = None,
        on_end: Callable[[Progress], Awaitable[None]] | None = None,
    ) -> Sweep:
        """Run `specs` in order.

        With `resume`, ids that have a reading are skipped, interrupted ones go on, and those that
        ended in an error start again. `on_start` may return a reason not to start the attempt.
        """
        scheduler = Scheduler(self, executor or Here(self), limits, on_start, on_end)
        return await scheduler.run(specs, resume=resume)

    async def consult(self, spec: Spec, schema: dict[str, Any]) -> Ending:
        """Put the spec's request to its agent. The summary should be JSON of `schema`."""
        return await consult(self, spec, schema)

    def progress(self, attempt_id: str) -> Progress:
        if found := progress_of(self.log, [attempt_id]).get(attempt_id):
            return found
        raise BadInput(f"the log has no attempt {attempt_id!r}. Check the id.")

    async def record(self, subject: str | None, *events: Event) -> list[Entry]:
        """Append to the log. Attempts that do so at one moment wait for the disk together."""
        entries = self.log.write(subject, *events)
        await self._sync()
        return entries

    async def follow(self, after: Position | None = None) -> AsyncIterator[Entry]:
        """Yield entries as any process appends them, starting after a position or from now."""
        position = self.log.head() if after is None else after
        while True:
            for entry in self.log.read(position):
                position = entry.position
                yield entry
            await asyncio.sleep(FOLLOW_SECONDS)


def blocking(work: Awaitable[T]) -> T:
    """Wait for a kernel's coroutine from plain code, even where an event loop is running."""

    async def main() -> T:
        return await work

    try:
        asyncio.get_running_loop()
    except RuntimeError:
        pass
    else:
        with ThreadPoolExecutor(1) as thread:
            return thread.submit(asyncio.run, main()).result()
    return asyncio.run(main())
