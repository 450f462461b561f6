"""What a worker is told when it is steered or stopped. No model's words are ever passed on."""

from foliot_supervisor.assessment import Assessment, Sign
from foliot_supervisor.policy import Decision

_WHEN_STUCK = (
    "Doing the same again will give the same result. Say in one sentence what the last result "
    "shows, then take a step that you have not tried."
)
_WHEN_OFF_TRACK = "Undo the edits that the request does not call for, and keep those that it does."
_BY_SIGN = {
    Sign.DRIFT: "A change outside the scope fails the task, so undo those edits before you end.",
    Sign.REPEATED_FAILURE: (
        "Your changes are not reaching the cause. Trace the failure to its source before the next."
    ),
    Sign.NOTHING_TO_SHOW: "Make the smallest edit that meets the request now, and refine it after.",
    Sign.SILENCE: "If something has hung, end it and run it again with a time limit.",
}


def advice(decision: Decision, assessment: Assessment) -> str:
    direction = _WHEN_OFF_TRACK if decision.is_off_track else _WHEN_STUCK
    if assessment.concern:
        direction = _BY_SIGN.get(assessment.concern.sign, direction)
    return f"{decision.reason}. {direction}"


def steer_message(decision: Decision, assessment: Assessment) -> str:
    return f"From foliot's supervisor: {advice(decision, assessment)} The request has not changed."
