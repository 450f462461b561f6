"""Apart from the events, so that `status` need not load all that those refer to."""

import attrs


@attrs.frozen
class Question:
    question: str
    recommended: str | None = None
