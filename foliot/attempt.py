"""The one pipeline: baseline, work, capture, check, judge, and again while a repair is due."""

import asyncio
from collections.abc import AsyncIterator, Awaitable
from contextlib import asynccontextmanager, closing
from typing import TYPE_CHECKING, Protocol

import attrs

from foliot.briefing import first_brief, follow_up
from foliot.codec import digest
from foliot.contracts import Supervisor, Workspace
from foliot.errors import BadInput, NoReading, OverLimit, Refusal
from foliot.events import (
    AttemptJudged,
    AttemptResumed,
    AttemptStarted,
    AttemptStopped,
    BaselineTaken,
    ChecksAdded,
    ModelUsed,
    RoundCaptured,
    RoundStarted,
    Stop,
    SupervisorFailed,
)
from foliot.evidence import Evidence
from foliot.locks import try_lock
from foliot.log import Entry, Event
from foliot.meter import Purse
from foliot.parts import Parts
from foliot.progress import Progress, Step, advance, next_step
from foliot.shift import Shift
from foliot.spec import Change, Check, Role, Spec
from foliot.threads import in_thread, to_completion
from foliot.transcript import Recorder, keep_transcript, live_transcript
from foliot.trial import Trial
from foliot.verdict import Blame, Fault, Outcome, baseline_fault, decide
from foliot.work import Ending, Reason

if TYPE_CHECKING:
    from foliot.kernel import Kernel

__all__ = ["Attempt", "Journal"]


class Journal(Protocol):
    async def __call__(self, subject: str, /, *events: Event) -> list[Entry]:
        """Return once the events are on disk."""


class Attempt:
    """Made by `Kernel.attempt`. Cancelling `run` or `resume` keeps the work, to be resumed."""

    def __init__(
        self, kernel: "Kernel", spec: Spec, purse: Purse | None, journal: Journal | None
    ) -> None:
        self.spec = spec
        self.shift: Shift | None = None
        """The agent, while it is at work."""
        self.kernel = kernel
        self.purse = purse
        """The money that it shares with others."""
        self._log, self._journal = kernel.log, journal or kernel.record
        self._progress: Progress | None = None
        self._writing = asyncio.Lock()
        self._foreseen: Fault | None = None
        self._payer: Attempt | None = None

    @property
    def has_started(self) -> bool:
        return self._progress is not None

    @property
    def progress(self) -> Progress:
        if self._progress is None:
            raise Refusal(f"the attempt {self.spec.id!r} has not started. Run it first.")
        return self._progress

    @property
    def unspent_usd(self) -> float:
        """What it may still spend of its own cap."""
        spent = self._progress.spend.priced_usd if self._progress else 0
        return max((self.spec.budget_usd or 0) - spent, 0)

    def commission(self, spec: Spec) -> "Attempt":
        """Return another attempt, whose spend counts against this one's budget too."""
        other = self.kernel.attempt(spec, self.purse)
        other._payer = self
        return other

    async def foresee(self) -> Fault | None:
        """Return why no work could be judged, if that is so. It spends and logs nothing."""
        async with self._claim() as parts:
            survey = await self._survey(parts)
        self._foreseen = survey if isinstance(survey, Fault) else None
        return self._foreseen

    async def run(self, spent_usd: float = 0) -> Progress:
        """Start afresh. What cannot work at all is refused before anything is logged."""
        async with self._claim() as parts:
            await self.record(AttemptStarted(self.spec, spent_usd))
            return await self._drive(parts)

    async def resume(self, message: str | None = None, known: Progress | None = None) -> Progress:
        """Go on from the log with this spec, which may allow more money, rounds or checks.

        A `message` sends the agent back to work whatever the verdict was. Pass `known` if you
        have just read the attempt's progress.
        """
        async with self._claim() as parts:
            self._progress = known or self.kernel.progress(self.spec.id)
            if self.spec.origin != self.progress.spec.origin:
                raise BadInput("an attempt cannot be resumed on another base. Start a new one.")
            await self._salvage(parts)
            await self.record(AttemptResumed(self.spec, message))
            return await self._drive(parts)

    async def abandon(self) -> Progress:
        """Log whatever a killed round left in the workspace, and give the workspace up."""
        async with self._claim(working=False) as parts:
            self._progress = self.kernel.progress(self.spec.id)
            await self._salvage(parts)
            await parts.workspaces.release(self._holder)
            if self.progress.stopped is None:
                await self.record(AttemptStopped(Stop.INTERRUPTED))
            return self.progress

    @asynccontextmanager
    async def mirrored(self, known: Progress | None) -> AsyncIterator[None]:
        """Hold the attempt while another machine runs it. Pass each of its events to `record`."""
        async with self._lock():
            self._progress = known
            yield

    @asynccontextmanager
    async def _claim(self, *, working: bool = True) -> AsyncIterator[Parts]:
        parts = self.kernel.prepare(
            self.spec if working else attrs.evolve(self.spec, worker=None, checks=()),
            capped=self.purse is not None and self.purse.limit is not None,
        )
        async with self._lock():
            yield parts

    @asynccontextmanager
    async def _lock(self) -> AsyncIterator[None]:
        self._log.make_home()
        for _ in range(5):  # whoever asks if it is running holds the lock for an instant
            with try_lock(self._log.lock_of(self.spec.id)) as held:
                if held:
                    yield
                    return
            await asyncio.sleep(0.02)
        raise Refusal(f"{self.spec.id} is already running. Wait for it, or cancel it.")

    async def record(self, *events: Event) -> list[Entry]:
        """Log events under this attempt. A `ModelUsed` counts against its budget."""

        async def write() -> list[Entry]:
            async with self._writing:
                entries = await self._journal(self.spec.id, *events)
                for entry, event in zip(entries, events, strict=True):
                    self._progress = advance(self._progress, entry, event)
            for event in events:
                if self._payer and isinstance(event, ModelUsed):
                    await self._payer.record(attrs.evolve(event, by=self.spec.id))
            return entries

        return await to_completion(write())

    async def _drive(self, parts: Parts) -> Progress:
        steps = {Step.BASELINE: self._baseline, Step.WORK: self._work, Step.JUDGE: self._judge}
        try:
            while isinstance(step := next_step(self.progress), Step):
                if pause := await steps[step](parts):
                    step = pause
                    break
        except asyncio.CancelledError:
            await self.record(AttemptStopped(Stop.INTERRUPTED))
            raise
        await self.record(AttemptStopped(step))
        if not self._may_continue_conversation:
            await parts.workspaces.release(self._holder)
        return self.progress

    @property
    def _may_continue_conversation(self) -> bool:
        ending = self.progress.ending
        was_throttled = ending is not None and ending.reason is Reason.RATE_LIMIT
        return self.progress.stopped in (Stop.QUESTION, Stop.INTERRUPTED) or was_throttled

    @property
    def _holder(self) -> str:
        return f"{self.spec.id}@{self.progress.seq}"

    async def _baseline(self, parts: Parts) -> Stop | None:
        survey, self._foreseen = self._foreseen or await self._survey(parts), None
        if isinstance(survey, Fault):
            return await self._conclude(fault=survey)
        await self.record(survey)
        return None

    async def _survey(self, parts: Parts) -> BaselineTaken | Fault:
        try:
            evidence = tuple([await self._at_base(parts, check) for check in self.spec.checks])
        except Refusal as refusal:
            return _fault(refusal)
        return baseline_fault(self.spec.checks, evidence) or BaselineTaken(evidence)

    async def _at_base(self, parts: Parts, check: Check) -> Evidence | None:
        trial = Trial(check, Change(self.spec.origin.digest), None, parts.venue, parts.workspaces)
        checker = self.kernel.plugins.checker(check.checker)
        return await self.kernel.baselines.take(checker, trial, parts.venue)

    async def _work(self, parts: Parts) -> Stop | None:
        if parts.agent is None:
            await self.record(RoundStarted(None), RoundCaptured(self.spec.start))
            return None
        before = self.progress.change
        try:
            async with self._workspace(parts) as workspace:
                await self._shift(parts, workspace)
        except Refusal as refusal:
            return await self._conclude(fault=_fault(refusal))
        if self.spec.setup and _dependencies(before) != _dependencies(self.progress.change):
            await parts.workspaces.release(self._holder)  # the next is set up for them
        reason = self.progress.ending.reason if self.progress.ending else None
        # Money that others share ran out, which says nothing about this work.
        is_starved = reason is Reason.BUDGET and not self.progress.is_out_of_money
        return Stop.INTERRUPTED if is_starved else None

    @asynccontextmanager
    async def _workspace(self, parts: Parts) -> AsyncIterator[Workspace]:
        change = self.progress.change
        if change.dependencies and not await self._can_run(parts, change):
            # The agent needs a workspace in which to mend the manifest that broke setup.
            change = attrs.evolve(change, dependencies=())
        async with parts.workspaces.lease(parts.venue, self._holder, change) as workspace:
            yield workspace

    async def _shift(self, parts: Parts, workspace: Workspace) -> None:
        brief, progress = first_brief(self.spec), self.progress
        if more := follow_up(progress, self._log.blobs):
            brief = attrs.evolve(brief, prompt=f"{brief.prompt}\n\n{more}", follow_up=more)
        prompt = await in_thread(self._log.blobs.put, brief.prompt.encode(errors="replace"))
        await self.record(RoundStarted(prompt))
        purses = (Purse(self.spec.budget_usd, progress.spend.priced_usd), self.purse)
        ending = Ending(Reason.INTERRUPTED)
        with closing(
            Recorder(live_transcript(self._log, self.progress.rounds[-1].seq))
        ) as recorder:
            shift = Shift(parts, workspace, recorder, self.record, tuple(filter(None, purses)))
            self.shift = shift
            watch = parts.supervisor.watch(self, shift) if parts.supervisor else None
            watcher = asyncio.create_task(self._supervised(watch)) if watch else None
            try:
                ending = await shift.run(brief, progress.memory if workspace.is_resumed else None)
            finally:
                self.shift = None
                if watcher:
                    watcher.cancel()
                await to_completion(self._capture(workspace, ending, round(shift.seconds * 1000)))

    async def _salvage(self, parts: Parts) -> None:
        if self.progress.rounds and self.progress.rounds[-1].captured is None:
            async with self._workspace(parts) as workspace:
                await self._capture(workspace, Ending(Reason.INTERRUPTED), None)

    async def _capture(self, workspace: Workspace, ending: Ending, wall_ms: int | None) -> None:
        seq = self.progress.rounds[-1].seq
        try:
            change, fault = await workspace.capture(), None
        except OverLimit as refusal:
            change, fault = self.progress.change, Fault(str(refusal), Blame.CHANGE)
        transcript = await in_thread(keep_transcript, self._log, seq)
        await self.record(RoundCaptured(change, ending, transcript, wall_ms, fault))
        live_transcript(self._log, seq).unlink(missing_ok=True)

    async def _judge(self, parts: Parts) -> Stop | None:
        captured = self.progress.rounds[-1].captured
        if captured and captured.fault:
            return await self._conclude(fault=captured.fault)
        ending = self.progress.ending
        if self.progress.message and ending and ending.reason.is_outage:
            # Work that passed before would pass again, with a person's message still unheeded.
            return await self._conclude(fault=Fault(ending.summary))
        if parts.supervisor:
            await self._supervised(self._add_checks(parts, parts.supervisor))
        try:
            pairs = zip(self.spec.checks, self.progress.baseline or (), strict=True)
            evidence = [await self._examine(parts, check, base) for check, base in pairs]
        except NoReading as refusal:
            base_runs = await self._can_run(parts, Change(self.spec.origin.digest))
            blame = Blame.CHANGE if base_runs else Blame.MACHINE
            return await self._conclude(fault=Fault(str(refusal), blame))
        return await self._conclude(tuple(evidence))

    async def _examine(self, parts: Parts, check: Check, base: Evidence | None) -> Evidence:
        trial = Trial(check, self.progress.change, base, parts.venue, parts.workspaces)
        if base and trial.is_baseline:
            return base
        try:
            return await self.kernel.plugins.checker(check.checker).check(trial)
        except NoReading as refusal:
            if check.role is not Role.ADVISORY:
                raise
            return Evidence(ok=False, summary=str(refusal))

    async def _add_checks(self, parts: Parts, supervisor: Supervisor) -> None:
        if checks := tuple(await supervisor.more_checks(self)):
            evidence = tuple([await self._at_base(parts, check) for check in checks])
            if fault := baseline_fault(checks, evidence):
                raise Refusal(fault.message)
            await self.record(ChecksAdded(checks, evidence))
            self.spec = self.progress.spec

    async def _supervised(self, supervision: Awaitable[None]) -> None:
        """A supervisor's failure is logged, and the attempt goes on without its help."""
        try:
            await supervision
        except Exception as error:
            await self.record(SupervisorFailed(str(error) or repr(error)))

    async def _can_run(self, parts: Parts, change: Change) -> bool:
        """Return whether sandbox, services and setup for the change's dependencies all work."""
        try:
            async with parts.workspaces.fresh(parts.venue, change) as tree:
                return (await parts.venue.room(tree).run("true", timeout=600)).exit_code == 0
        except NoReading:
            return False

    async def _conclude(
        self, evidence: tuple[Evidence, ...] = (), fault: Fault | None = None
    ) -> Stop | None:
        verdict = decide(self.progress.case(evidence, fault))
        await self.record(AttemptJudged(verdict, evidence, fault))
        return Stop.DECIDED if verdict.outcome is Outcome.ERROR else None


def _fault(refusal: Refusal) -> Fault:
    return Fault(str(refusal), Blame.INPUT if isinstance(refusal, BadInput) else Blame.MACHINE)


def _dependencies(change: Change) -> str:
    return digest([edit for edit in change.edits if edit.path in change.dependencies])
