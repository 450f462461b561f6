"""Supervision: an assessor judges the evidence, and a pure policy decides what follows.

The public API is its records and that policy. They load on first use, since `foliot --help`
imports this.
"""

from typing import TYPE_CHECKING

from foliot.cli import lazily

__all__ = [
    "QUESTIONS",
    "SUPERVISOR_EVENTS",
    "Action",
    "Assessed",
    "Assessment",
    "AssessmentRefused",
    "AssessorRetired",
    "Concern",
    "Decision",
    "Examined",
    "Intervened",
    "Memory",
    "Moment",
    "Phase",
    "Policy",
    "Scores",
    "Sign",
    "Verification",
    "decide",
    "read_scores",
    "remember",
]

if TYPE_CHECKING:
    from foliot_supervisor.assessment import (
        QUESTIONS,
        Assessment,
        Concern,
        Scores,
        Sign,
        read_scores,
    )
    from foliot_supervisor.events import (
        SUPERVISOR_EVENTS,
        Assessed,
        AssessmentRefused,
        AssessorRetired,
        Examined,
        Intervened,
    )
    from foliot_supervisor.policy import (
        Action,
        Decision,
        Memory,
        Moment,
        Phase,
        Policy,
        Verification,
        decide,
        remember,
    )
else:
    __getattr__ = lazily(__name__, __all__, "assessment", "policy", "events")
