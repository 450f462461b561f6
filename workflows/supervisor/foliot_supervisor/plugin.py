"""The supervisors `rules`, `llm` and `jev`, which differ only in their assessor."""

from collections.abc import Sequence
from weakref import WeakKeyDictionary

import attrs

from foliot import (
    Attempt,
    BadInput,
    Check,
    Goal,
    Host,
    NoReading,
    Plugins,
    Shift,
    Spec,
    Supervisor,
    Worker,
    hookimpl,
    parse,
)
from foliot_supervisor.assessing import Retainer
from foliot_supervisor.examiner import examiner_spec
from foliot_supervisor.llm import Llm
from foliot_supervisor.observation import Model
from foliot_supervisor.options import Options
from foliot_supervisor.oversight import Oversight


@attrs.frozen
class Terms:
    """The options of a spec's `Supervision`."""

    examiner: str | None = None


@attrs.frozen
class Overseer:
    _options: Options
    _model: Model | None
    _attempts: WeakKeyDictionary[Attempt, Oversight] = attrs.field(factory=WeakKeyDictionary)

    def vet(self, spec: Spec, plugins: Plugins) -> Sequence[Spec]:
        if self._model:
            self._model.vet(spec, plugins)
        if not _terms(spec).examiner:
            return ()
        if spec.goal is not Goal.PROVE:
            raise BadInput(
                "an examiner's tests must turn green, and this kind of task needs none to. "
                "Drop --examiner."
            )
        return (examiner_spec(spec, self._examiner(spec), []),)

    async def watch(self, attempt: Attempt, shift: Shift) -> None:
        await self._oversight(attempt).watch(attempt, shift)

    async def more_checks(self, attempt: Attempt) -> Sequence[Check]:
        return await self._oversight(attempt).more_checks(attempt)

    def _oversight(self, attempt: Attempt) -> Oversight:
        if attempt not in self._attempts:
            self._attempts[attempt] = Oversight(
                self._options,
                Retainer(self._model, self._options) if self._model else None,
                self._examiner(attempt.spec),
                must_examine=bool(_terms(attempt.spec).examiner),
            )
        return self._attempts[attempt]

    def _examiner(self, spec: Spec) -> Worker:
        """Unless another agent is named, it is the worker's, in a conversation of its own."""
        assert spec.worker
        agent, model = _terms(spec).examiner or spec.worker.agent, self._options.examiner_model
        worker = spec.worker if agent == spec.worker.agent else Worker(agent)
        return attrs.evolve(worker, model=model, price=None) if model else worker


def _terms(spec: Spec) -> Terms:
    options = spec.supervision.options if spec.supervision else {}
    return parse(options, Terms, "the supervisor's options")


def _jev(host: Host) -> Model:
    try:
        from foliot_supervisor.jev import Jev
    except ModuleNotFoundError:
        raise NoReading(
            "the jev assessor needs typesafe-sdk. Install foliot with the extra `jev`."
        ) from None
    return Jev(host)


@hookimpl
def foliot_supervisor(name: str, host: Host) -> Supervisor | None:
    if name not in ("rules", "llm", "jev"):
        return None
    options = host.options("supervisor", Options)
    model = _jev(host) if name == "jev" else Llm(host, options) if name == "llm" else None
    return Overseer(options, model)
