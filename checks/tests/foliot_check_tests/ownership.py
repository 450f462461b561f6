"""Splitting a change into the source under test and the harness that tests it."""

import posixpath
import re
import shlex
from collections.abc import Collection, Iterator

import attrs

from foliot import Edit, Trial
from foliot_check_tests.runners import RUNNERS

_HARNESS = re.compile(
    r"(^|/)(tests?|specs?|__tests__|__mocks__|__snapshots__|testdata)/"
    r"|(^|/)(test[_-][^/]*|[^/]*[._-](test|spec)\.[^/]*|tests?\.[^/]*|(GNU)?[Mm]akefile|[Jj]ustfile)\Z"
)
_RUNS_ITS_ARGUMENT = re.compile(r"(.*/)?((ba|da|z)?sh|python[\d.]*|node|ruby|perl|source|\.)")


@attrs.frozen
class Split:
    source: tuple[Edit, ...]
    harness: tuple[Edit, ...]


def split(trial: Trial, test_files: Collection[str]) -> Split:
    """Where it is unclear whose a file is, it is the harness: that can never make a pass."""
    scripts = {
        posixpath.normpath(f"{trial.spec.folder}/{script}")
        for script in _scripts_in(trial.check.command)
    }
    replaced = {edit.path for edit in trial.check.overlay}
    source: list[Edit] = []
    harness: list[Edit] = []
    for edit in trial.change.edits:
        is_harness = edit.path not in replaced and (
            edit.path in scripts
            or edit.path in test_files
            or _HARNESS.search(edit.path)
            or any(runner.loads(edit, trial) for runner in RUNNERS)
        )
        (harness if is_harness else source).append(edit)
    return Split(tuple(source), tuple(harness))


def _scripts_in(command: str) -> Iterator[str]:
    """Yield the files that a command line runs as programs."""
    words = shlex.shlex(command, posix=True, punctuation_chars=True)
    words.whitespace_split = True
    expects_program = True
    try:
        for word in words:
            if word[:1] in ("&", "|", ";", "(") or _RUNS_ITS_ARGUMENT.fullmatch(word):
                expects_program = True
            elif expects_program and not word.startswith("-") and "=" not in word:
                expects_program = False
                yield word
    except ValueError:
        return  # an unclosed quote, which the shell will report
