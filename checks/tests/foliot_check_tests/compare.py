"""Sorting tests by what the change did to them. It is pure, and linear in their number."""

from collections import defaultdict
from collections.abc import Iterator

import attrs

from foliot import Comparison
from foliot_check_tests.results import Result, Results, Status

GREEN, RED = Status.GREEN, Status.RED


@attrs.frozen
class Runs:
    base: Results
    with_base_tests: Results
    """The changed source, with the base's tests and runner settings."""
    whole: Results
    on_base: Results | None
    """The base's source, with the worker's tests. None if the worker wrote none."""
    edited: frozenset[str]


def compare(runs: Runs) -> Comparison:
    groups: defaultdict[str, list[str]] = defaultdict(list)
    existing = _existing(runs)
    for test, (was, file) in existing.items():
        own, now = runs.with_base_tests.status(test), runs.whole.status(test)
        if group := _sort_existing(was, own, now, is_edited=file in runs.edited):
            groups[group].append(test)
    for test, result in runs.whole.tests.items():
        if test not in existing and (group := _sort_new(result, runs)):
            groups[group].append(test)
    return Comparison(**{group: tuple(tests) for group, tests in groups.items()})


def _existing(runs: Runs) -> dict[str, tuple[Status, str]]:
    """Return the base's tests, each with its status there and its file.

    Tests in a file that did not load at base were red, although base could not name them.
    """
    tests = {test: (result.status, result.file) for test, result in runs.base.tests.items()}
    unloaded = {each.file: each.id for each in runs.base.tests.values() if each.is_load_error}
    for test, result in runs.with_base_tests.tests.items() if unloaded else ():
        if test not in runs.base.tests:
            for place in _enclosing(result.file):
                if place in unloaded:
                    tests.pop(unloaded[place], None)
                    tests[test] = (RED, result.file)
    return tests


def _enclosing(path: str) -> Iterator[str]:
    while path:
        yield path
        path = path.rpartition("/")[0]
    yield "."


def _sort_existing(
    was: Status, own: Status | None, now: Status | None, *, is_edited: bool
) -> str | None:
    """`own` is the status of the base's version on the change, and `now` that of the worker's."""
    if Status.FLAKY in (was, own, now):
        return "flaky"
    if was is Status.SKIPPED:
        return "new_red" if now is RED else None
    if now is GREEN:
        if own is not GREEN:
            return "rewritten"
        return "fixed" if was is RED else None
    if now is RED:
        if was is RED and own is not GREEN:
            return "still_red"
        return "new_red" if is_edited and own is GREEN else "broken"
    if is_edited:
        return "retired" if own is GREEN else "rewritten"
    if was is RED and own is RED:
        return "rewritten"  # silenced by the worker's settings
    return "skipped" if now is Status.SKIPPED else "gone"


def _sort_new(result: Result, runs: Runs) -> str | None:
    if result.status is not GREEN:
        return {RED: "new_red", Status.FLAKY: "flaky"}.get(result.status)
    is_from_source = runs.on_base is None or result.id in runs.with_base_tests.tests
    was_green = runs.on_base is not None and runs.on_base.status(result.id) is GREEN
    return "new_idle" if is_from_source or was_green else "new_proving"
