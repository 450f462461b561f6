"""Running many attempts within a number of jobs, a budget and a load ceiling."""

import asyncio
import os
from collections import deque
from collections.abc import Awaitable, Callable, Sequence
from typing import TYPE_CHECKING

import attrs

from foliot.attempt import Attempt
from foliot.errors import BadInput
from foliot.meter import Purse
from foliot.progress import Progress, progress_of
from foliot.spec import Spec
from foliot.text import dollars
from foliot.threads import to_completion
from foliot.verdict import Outcome

if TYPE_CHECKING:
    from foliot.kernel import Kernel

__all__ = ["Limits", "Sweep"]


@attrs.frozen(kw_only=True)
class Limits:
    jobs: int = attrs.field(default=1, validator=attrs.validators.ge(1))
    budget_usd: float | None = None
    """A spec's own cap is reserved before it starts. Specs without one draw on it call by call."""
    spent_usd: float = 0
    max_load: float | None = None
    max_weekly_window: float | None = None


@attrs.frozen
class Sweep:
    results: tuple[Progress, ...]
    """Every attempt that ended, now or earlier, in the order planned."""
    left: tuple[Spec, ...]
    """Those that were not started or not finished. The same sweep would resume them."""
    spent_usd: float
    stopped: str | None


@attrs.frozen
class Reading:
    """The moment's figures, on which one more attempt is admitted or not."""

    spent: float
    reserved: float
    load: float
    weekly_window: float | None


def obstacle(limits: Limits, cap: float | None, now: Reading) -> str | None:
    """Return why an attempt that may cost `cap` cannot start now, if it cannot."""
    ceiling, window = limits.max_weekly_window, now.weekly_window
    if ceiling is not None and window is not None and window >= ceiling:
        return f"the subscription's weekly window is {window:.0%} used"
    if limits.max_load is not None and now.load > limits.max_load:
        return f"the load average is {now.load:.2f}, above the ceiling of {limits.max_load:g}"
    if limits.budget_usd is not None:
        left = round(limits.budget_usd - now.spent - now.reserved, 10)
        if cap is not None and cap > left:
            return f"the next run may cost {dollars(cap)}, and {dollars(max(left, 0))} remains"
        if left <= 0:
            return f"the budget of {dollars(limits.budget_usd)} is spent"
    return None


@attrs.define
class Scheduler:
    _kernel: "Kernel"
    _limits: Limits
    _on_start: Callable[[Attempt], Awaitable[str | None]] | None
    _on_end: Callable[[Progress], Awaitable[None]] | None
    _purse: Purse = attrs.field(init=False)
    _running: dict["asyncio.Task[Progress]", Attempt] = attrs.field(init=False, factory=dict)
    _results: dict[str, Progress] = attrs.field(init=False, factory=dict)
    _weekly_window: float | None = attrs.field(init=False, default=None)

    async def run(self, specs: Sequence[Spec], *, resume: bool) -> Sweep:
        ids = {spec.id for spec in specs}
        if len(ids) < len(specs):
            raise BadInput("two attempts of one sweep have the same id. Give each its own.")
        self._purse = Purse(self._limits.budget_usd, self._limits.spent_usd)
        known = progress_of(self._kernel.log, ids) if resume else {}
        self._results = {name: each for name, each in known.items() if each.is_complete}
        waiting = deque(spec for spec in specs if spec.id not in self._results)
        stopped = None
        try:
            while True:
                stopped = await self._start_some(waiting, known) if waiting else stopped
                if not self._running:
                    break
                await self._collect()
        finally:
            for task in self._running:
                task.cancel()
            await to_completion(asyncio.gather(*self._running, return_exceptions=True))
        left = tuple(spec for spec in specs if spec.id not in self._results)
        return Sweep(
            tuple(self._results[spec.id] for spec in specs if spec.id in self._results),
            left,
            round(self._purse.spent, 10),
            (stopped or "the budget ran out") if left else None,
        )

    async def _start_some(self, waiting: deque[Spec], known: dict[str, Progress]) -> str | None:
        """Fill the free jobs, and return what prevents that. It is asked again as attempts end."""
        while waiting and len(self._running) < self._limits.jobs:
            spec = waiting[0]
            if reason := obstacle(self._limits, spec.budget_usd, self._reading()):
                return reason
            attempt = self._kernel.attempt(spec, self._purse)
            if self._on_start and (reason := await self._on_start(attempt)):
                return reason
            waiting.popleft()
            earlier = known.get(spec.id)
            was_void = earlier and earlier.verdict and earlier.verdict.outcome is Outcome.ERROR
            work = attempt.resume(known=earlier) if earlier and not was_void else attempt.run()
            self._running[asyncio.create_task(work)] = attempt
        return None

    def _reading(self) -> Reading:
        reserved = sum(attempt.unspent_usd for attempt in self._running.values())
        return Reading(self._purse.spent, reserved, os.getloadavg()[0], self._weekly_window)

    async def _collect(self) -> None:
        done, _ = await asyncio.wait(self._running, return_when=asyncio.FIRST_COMPLETED)
        for task in done:
            del self._running[task]
            progress = task.result()
            if progress.spend.weekly_window is not None:
                self._weekly_window = progress.spend.weekly_window
            if progress.verdict:
                self._results[progress.spec.id] = progress
                if self._on_end:
                    await self._on_end(progress)
