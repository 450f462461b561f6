"""The outcome of each test in one run."""

import enum
from collections.abc import Iterable

import attrs


class Status(enum.StrEnum):
    """From best to worst. A test that reports twice has the worse."""

    GREEN = "green"
    SKIPPED = "skipped"
    FLAKY = "flaky"
    RED = "red"


_RANK = {status: rank for rank, status in enumerate(Status)}


@attrs.frozen
class Result:
    id: str
    file: str
    """From the tree's root."""
    status: Status
    is_load_error: bool = False
    """It stands for all the tests in a file or folder that could not be loaded."""


@attrs.frozen
class Results:
    tests: dict[str, Result] = attrs.field(factory=dict)

    @classmethod
    def of(cls, results: Iterable[Result]) -> "Results":
        tests: dict[str, Result] = {}
        for result in results:
            known = tests.get(result.id)
            if known is None or _RANK[result.status] > _RANK[known.status]:
                tests[result.id] = result
        return cls(tests)

    @property
    def files(self) -> frozenset[str]:
        return frozenset(result.file for result in self.tests.values())

    def status(self, test: str) -> Status | None:
        return result.status if (result := self.tests.get(test)) else None

    def having(self, status: Status) -> list[str]:
        return [test for test, result in self.tests.items() if result.status is status]

    def differs_from(self, base: "Results") -> bool:
        """Whether a test turned red or green, or a new one is red."""
        return {*self.having(Status.RED)} != {*base.having(Status.RED)}

    def confirmed_by(self, again: "Results") -> "Results":
        def settled(result: Result) -> Result:
            outcomes = {self.status(result.id), again.status(result.id)}
            is_flaky = outcomes == {Status.GREEN, Status.RED}
            return attrs.evolve(result, status=Status.FLAKY) if is_flaky else result

        return Results({test: settled(result) for test, result in self.tests.items()})
