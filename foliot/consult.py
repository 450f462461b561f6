"""One bounded question to an agent. It is metered and confined, but nothing is judged."""

import uuid
from contextlib import closing
from typing import TYPE_CHECKING, Any

import attrs

from foliot.briefing import first_brief
from foliot.contracts import Ability
from foliot.errors import Refusal
from foliot.log import Event
from foliot.meter import Purse
from foliot.shift import Shift
from foliot.spec import Spec
from foliot.transcript import Recorder
from foliot.work import Ending

if TYPE_CHECKING:
    from foliot.kernel import Kernel


async def consult(kernel: "Kernel", spec: Spec, schema: dict[str, Any]) -> Ending:
    parts = kernel.prepare(spec)
    if Ability.ANSWER not in parts.needs.abilities:
        raise Refusal("this agent cannot answer a single question. Choose another.")
    brief = attrs.evolve(first_brief(spec), prompt=spec.request, answer_schema=schema)
    kernel.log.make_home()
    scratch = kernel.home / "live" / uuid.uuid4().hex

    async def record(event: Event) -> None:
        await kernel.record(spec.id, event)

    try:
        async with parts.workspaces.lease(parts.venue, scratch.name, spec.start) as workspace:
            with closing(Recorder(scratch)) as recorder:
                shift = Shift(parts, workspace, recorder, record, (Purse(spec.budget_usd),))
                return await shift.run(brief, None)
    finally:
        scratch.unlink(missing_ok=True)
        await parts.workspaces.release(scratch.name)
