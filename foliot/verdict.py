"""The verdict: a pure function of evidence, which replay runs again. See docs/verdicts.md."""

import enum
from collections.abc import Iterator, Sequence

import attrs

from foliot.evidence import Comparison, Evidence, Finding
from foliot.spec import Change, Check, Goal, Guarantee, Role, Spec
from foliot.text import counted, first_line, listing
from foliot.work import Ending

__all__ = ["Blame", "Case", "Fault", "Outcome", "Verdict", "decide"]

_PROOF_ROLES = (Role.ACCEPTANCE, Role.EXAMINER, Role.GRADER)


class Outcome(enum.StrEnum):
    PASS = "pass"
    FAIL = "fail"
    REVIEW = "review"
    ERROR = "error"

    @property
    def exit_code(self) -> int:
        return {"pass": 0, "fail": 1, "review": 3, "error": 4}[self]


class Blame(enum.StrEnum):
    MACHINE = "machine"
    INPUT = "input"
    CHANGE = "change"


@attrs.frozen
class Fault:
    """Why there is no evidence."""

    message: str
    blame: Blame = Blame.MACHINE


@attrs.frozen
class Verdict:
    outcome: Outcome
    reasons: tuple[str, ...]
    tree: str | None
    sandbox: str
    unenforced: tuple[Guarantee, ...]
    """The guarantees that this attempt went without."""


@attrs.frozen
class Case:
    spec: Spec
    change: Change | None = None
    findings: tuple[Finding, ...] = ()
    ending: Ending | None = None
    fault: Fault | None = None
    can_repair: bool = False


def decide(case: Case) -> Verdict:
    outcome, reasons = _judge(case)
    # An outage takes away the agent's chance, so only work that stands anyway is judged.
    if case.ending and case.ending.reason.is_outage and outcome is not Outcome.PASS:
        outcome, reasons = Outcome.ERROR, [case.ending.summary]
    confinement = case.spec.confinement
    return Verdict(
        outcome,
        tuple(dict.fromkeys(reasons)),
        case.change.tree if case.change else None,
        confinement.sandbox,
        tuple(each for each in Guarantee if each not in confinement.requires),
    )


def _judge(case: Case) -> tuple[Outcome, list[str]]:
    if case.fault:
        outcome = Outcome.FAIL if case.fault.blame is Blame.CHANGE else Outcome.ERROR
        return outcome, [case.fault.message]
    if not (case.change and case.change.edits):
        return Outcome.FAIL, ["the change is empty"]
    if faults := [fault for finding in _voting(case) for fault in faults_of(finding, case)]:
        return Outcome.FAIL, [*faults, *_silencers(case)]
    proofs = [proof for finding in _voting(case) for proof in _proofs(finding, case.spec.goal)]
    doubts = [doubt for finding in _voting(case) for doubt in _doubts(finding, case)]
    if case.spec.goal is Goal.GRADE:
        # Nobody reviews a grade, so what would need a person's eye fails it.
        if doubts or not proofs:
            return Outcome.FAIL, doubts or ["no check gave a count"]
        return Outcome.PASS, proofs
    if case.change.dependencies:
        doubts.append(f"dependencies changed: {listing(case.change.dependencies)}")
    if not proofs:
        doubts.append(_lack_of_proof(case))
    if doubts:
        return Outcome.REVIEW, doubts
    if retired := [test for finding in _voting(case) for test in _tests(finding).retired]:
        proofs.append(f"renamed, removed or disabled, but still true: {listing(retired)}")
    return Outcome.PASS, proofs


def _silencers(case: Case) -> Iterator[str]:
    for finding in _voting(case):
        if finding.now.edited and (_tests(finding).skipped or _tests(finding).gone):
            yield _edits(finding)


def _edits(finding: Finding) -> str:
    return f"tests or runner settings were changed ({listing(finding.now.edited)})"


def _voting(case: Case) -> list[Finding]:
    return [finding for finding in case.findings if finding.check.role is not Role.ADVISORY]


def _label(check: Check) -> str:
    return f"{check.role} `{first_line(check.name, 60)}`"


def _tests(finding: Finding) -> Comparison:
    return finding.now.tests or Comparison()


def _was_green(finding: Finding) -> bool:
    return finding.base is not None and finding.base.ok


def faults_of(finding: Finding, case: Case) -> list[str]:
    """Return each way in which one check fails the change."""
    check, now, tests = finding.check, finding.now, _tests(finding)
    if check.role is Role.ADVISORY or (check.role is Role.EXAMINER and not case.can_repair):
        return []
    faults = [*now.faults] + [
        f"{counted(len(ids), noun)} {what}: {listing(ids)}"
        for ids, noun, what in (
            (tests.broken, "test", "broke"),
            (tests.skipped, "test", "went from running to skipped"),
            (tests.gone, "test", "no longer ran"),
            (tests.new_red, "new or edited test", "failed"),
        )
        if ids
    ]
    if faults:
        return faults
    red = f"{_label(check)} {'timed out' if now.timed_out else 'is red'}"
    if tests.still_red:
        red += f" ({listing(tests.still_red)})"
    if tests.flaky or now.summary:
        red += f" ({f'flaky: {listing(tests.flaky)}' if tests.flaky else now.summary})"
    if not now.ok:
        if _was_green(finding):
            return [f"{red}; it was green at base"]
        if check.role in _PROOF_ROLES or (check.role is Role.SUITE and now.timed_out):
            return [red]
        if check.role is Role.SUITE and case.spec.goal is Goal.PROVE and not _anything_turned(case):
            return [f"{red}, and nothing turned green"]
    elif now.examined == 0 and check.role in _PROOF_ROLES:
        return [f"{_label(check)} examined nothing"]
    return []


def _anything_turned(case: Case) -> bool:
    return any(
        _tests(finding).fixed
        or _tests(finding).new_proving
        or (finding.now.ok and not _was_green(finding) and finding.check.role is not Role.GATE)
        for finding in _voting(case)
    )


def _proofs(finding: Finding, goal: Goal) -> Iterator[str]:
    """Yield what a check shows without taking the worker's word for anything."""
    check, now = finding.check, finding.now
    examined = f"{now.examined:,} examined" if now.examined else "no count"
    if check.role is Role.GATE:
        return
    if check.role is Role.SUITE and now.tests is not None:
        if fixed := now.tests.fixed:
            yield f"{counted(len(fixed), 'existing test')} went from red to green: {listing(fixed)}"
            return
    elif now.ok and now.independent and not _was_green(finding):
        if now.examined or check.role is Role.GRADER:
            yield f"{_label(check)} went from red to green ({examined})"
        return
    base = finding.base
    if goal is Goal.PRESERVE and base and _greens(base) and _greens(now) and now.independent:
        yield f"nothing broke in {_label(check)} ({examined}); that is all this verdict says"


def _greens(evidence: Evidence) -> int:
    if evidence.passed is not None:
        return evidence.passed
    return (evidence.examined or 0) if evidence.ok else 0


def _doubts(finding: Finding, case: Case) -> Iterator[str]:
    check, now, tests = finding.check, finding.now, _tests(finding)
    yield from now.doubts
    if check.role is Role.EXAMINER and not (now.ok and now.examined):
        yield f"the examiner still disagrees: {listing(tests.still_red) or _label(check)}"
    if check.role is Role.ACCEPTANCE and now.ok and now.examined is None:
        yield _no_count(check)
    if now.edited and (tests.rewritten or not now.independent):
        unproven = listing(tests.rewritten) or _label(check)
        yield f"{_edits(finding)}, and the base's versions do not hold: {unproven}"
    elif not now.independent:
        yield f"{_label(check)} is green, but no test that was red at base is"
    is_accepted = any(
        other.check.role in _PROOF_ROLES and other.now.ok and other.now.examined
        for other in case.findings
    )
    if check.role is Role.SUITE and case.spec.goal is Goal.PROVE and not is_accepted:
        if red := tests.still_red:
            yield f"still red, as at base: {listing(red)}"
        elif not now.ok:
            yield f"{_label(check)} is still red, as at base"


def _lack_of_proof(case: Case) -> str:
    telling = [each for each in _voting(case) if each.check.role is not Role.GATE]
    if own := [name for finding in telling for name in _tests(finding).new_proving]:
        return (
            "the only proof is the worker's own tests, which are red at base and green now: "
            + listing(own)
        )
    if not telling:
        return "there is no proof: no tests were run"
    if uncounted := [each.check for each in telling if each.now.ok and not each.now.examined]:
        return _no_count(uncounted[0])
    return "there is no proof: nothing that the worker left alone went from red to green"


def _no_count(check: Check) -> str:
    return f"there is no count: {_label(check)} did not show that it examined anything"


def baseline_fault(checks: Sequence[Check], baseline: Sequence[Evidence | None]) -> Fault | None:
    """Return why no change could be judged against this baseline, if that is so."""
    accepted = {check.command for check in checks if check.role is Role.ACCEPTANCE}
    for check, base in zip(checks, baseline, strict=True):
        if base is None:
            continue
        if base.timed_out:
            return Fault(
                f"{_label(check)} timed out at base after {check.timeout:g} s, which is not a "
                "valid red. Leave out the test that hangs, or allow more time."
            )
        if check.role in _PROOF_ROLES and base.ok and base.examined != 0:
            return Fault(
                f"{_label(check)} is already green at base, so it cannot prove anything. "
                "Give a check that fails until the work is done.",
                Blame.INPUT,
            )
        is_all_red = not base.ok and base.passed == 0 and base.examined
        if check.role is Role.SUITE and is_all_red and check.command not in accepted:
            return Fault(
                f"nothing in {_label(check)} passes at base. Mend the command or its setup or, "
                "if turning it green is the task, name it as an acceptance check (--accept)."
            )
    return None
