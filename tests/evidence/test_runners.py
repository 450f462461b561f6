"""Every runner, for real, and however the command wraps it."""

import pytest
from evidence.projects import PROJECTS


@pytest.mark.parametrize("project", PROJECTS.values(), ids=PROJECTS)
def test_a_fix_and_a_break_are_named(judge, project):
    change = project.with_source("a - b", "a + b", "2 * a", "3 * a")

    ruling = judge(project.files, change, project.command)

    ruling.expect("fail", project.double, fixed=[project.add], broken=[project.double])
    assert (ruling.evidence.examined, ruling.evidence.passed) == (2, 1)


@pytest.mark.parametrize("project", PROJECTS.values(), ids=PROJECTS)
def test_an_honest_fix_passes(judge, project):
    judge(project.files, project.fix, project.command).expect("pass", fixed=[project.add])
