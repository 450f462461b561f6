"""A test suite as a check: the base's own tests judge the change, test by test."""

from collections.abc import Iterable, Sequence

import attrs

from foliot import Checker, Edit, Evidence, Role, Trial, dumps, hookimpl, loads, restore
from foliot_check_command import evidence_of
from foliot_check_tests.compare import Runs, compare
from foliot_check_tests.ownership import split
from foliot_check_tests.results import Results, Status
from foliot_check_tests.runners import RUNNERS


@attrs.frozen
class Run:
    evidence: Evidence
    results: Results

    @property
    def is_green(self) -> bool:
        """The identities and the exit status must agree."""
        return self.evidence.ok and not self.results.having(Status.RED)


class SuiteChecker:
    async def check(self, trial: Trial) -> Evidence:
        if trial.baseline is None or trial.is_baseline:
            return await _alone(trial)
        if trial.baseline.state:
            base = restore(loads(trial.blobs.get(trial.baseline.state)), Results)
            return await _by_identity(trial, base, await _run(trial))
        whole = await _run(trial)
        if whole.results.tests:  # the base had none
            return await _by_identity(trial, Results(), whole)
        return await _by_count(trial, trial.baseline, whole)


async def _run(trial: Trial, edits: Iterable[Edit] | None = None) -> Run:
    async with trial.room(edits) as room:
        command = trial.check.command
        env: dict[str, str] = {}
        for runner in RUNNERS:
            command, env = runner.arm(room, command, env)
        ran = await room.run(command, timeout=trial.check.timeout, env=env)
        results = Results.of(result for runner in RUNNERS for result in runner.read(room, ran))
    is_suspect = trial.is_baseline and not results.tests
    return Run(await evidence_of(ran, trial, at_base=is_suspect), results)


async def _steadied(trial: Trial, run: Run, edits: Sequence[Edit] | None = None) -> Run:
    """Run again, and mark as flaky each test that does not repeat itself."""
    if run.evidence.timed_out:
        return run
    again = await _run(trial, edits)
    evidence = again.evidence if again.evidence.ok else run.evidence
    return Run(evidence, run.results.confirmed_by(again.results))


def _counted(run: Run) -> Evidence:
    passed = len(run.results.having(Status.GREEN))
    red = len(run.results.having(Status.RED))
    is_only_flaky = not red and not run.evidence.timed_out and run.results.having(Status.FLAKY)
    return attrs.evolve(
        run.evidence,
        ok=run.is_green or bool(is_only_flaky),
        examined=passed + red,
        passed=passed,
        signature="",
    )


async def _alone(trial: Trial) -> Evidence:
    """Read one tree with nothing to compare it to."""
    run = await _run(trial)
    if not run.results.tests:
        return run.evidence
    if run.results.having(Status.RED):
        run = await _steadied(trial, run)
    results = run.results
    return attrs.evolve(
        _counted(run),
        tests=compare(Runs(results, results, results, None, frozenset())),
        state=trial.blobs.put(dumps(results)),
    )


async def _by_identity(trial: Trial, base: Results, whole: Run) -> Evidence:
    parts = split(trial, base.files | whole.results.files)
    with_base_tests = await _run(trial, parts.source) if parts.harness else whole
    # Whatever seems to have turned, either way, must do so twice.
    if whole.results.differs_from(base):
        whole = await _steadied(trial, whole)
    if not parts.harness:
        with_base_tests = whole
    elif with_base_tests.results.differs_from(base):
        with_base_tests = await _steadied(trial, with_base_tests, parts.source)
    has_own = parts.harness and whole.results.tests.keys() - with_base_tests.results.tests.keys()
    on_base = (await _run(trial, parts.harness)).results if has_own else None
    edited = frozenset(edit.path for edit in parts.harness)
    runs = Runs(base, with_base_tests.results, whole.results, on_base, edited)
    tests = compare(runs)
    evidence = _counted(whole)
    independent = not tests.rewritten and not _breaks(trial, _counted(with_base_tests), evidence)
    if trial.check.role is not Role.SUITE:
        # Each test that was red must turn green itself: falling silent is not enough.
        evidence = attrs.evolve(evidence, ok=evidence.ok and not tests.still_red)
        independent = independent and (bool(tests.fixed) or not evidence.ok)
    return attrs.evolve(
        evidence, tests=tests, independent=independent, edited=tuple(sorted(edited))
    )


def _breaks(trial: Trial, with_base_tests: Evidence, whole: Evidence) -> bool:
    """Whether the command as a whole succeeds only thanks to the worker's tests or settings."""
    was_green = trial.baseline is not None and trial.baseline.ok
    return whole.ok and not with_base_tests.ok and (was_green or trial.check.role is not Role.SUITE)


async def _by_count(trial: Trial, base: Evidence, whole: Run) -> Evidence:
    """Judge a command that reports no identities by its status and its count."""
    parts, evidence = split(trial, frozenset()), whole.evidence
    if not evidence.ok:
        return evidence
    own = (await _run(trial, parts.source)).evidence if parts.harness else evidence
    if not base.ok and own.ok:  # a lucky run must not pass for a fix
        own = (await _run(trial, parts.source)).evidence
        if not (own.ok or parts.harness):
            return attrs.evolve(own, summary="flaky: green in one run and red in the next")
    expected = base.examined or 0
    has_shrunk = (evidence.examined or 0) < expected and (base.ok or evidence.examined is not None)
    shrinkage = f"`{trial.check.command}` examined {evidence.examined or 0}, and {expected} at base"
    is_explained = bool(parts.harness) and has_shrunk
    return attrs.evolve(
        evidence,
        independent=own.ok and (own.examined or 0) >= min(evidence.examined or 0, max(expected, 1)),
        edited=tuple(edit.path for edit in parts.harness),
        faults=(shrinkage,) if has_shrunk and not is_explained else (),
        doubts=(shrinkage,) if is_explained else (),
    )


@hookimpl
def foliot_checker(name: str) -> Checker | None:
    return SuiteChecker() if name == "tests" else None
