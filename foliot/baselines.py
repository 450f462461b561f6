"""The checks at base, run once for each distinct set of inputs."""

import time
import uuid
from contextlib import suppress
from pathlib import Path

from foliot.codec import digest, dumps, loads, restore
from foliot.contracts import Checker
from foliot.evidence import Evidence
from foliot.files import write_atomically
from foliot.locks import locked
from foliot.room import Venue
from foliot.spec import Check, Role
from foliot.trial import Trial
from foliot.verdict import baseline_fault

# Tests can depend on the date, and a stale red would later be taken for a fix.
MAX_AGE_SECONDS = 6 * 3600


class Baselines:
    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._session = uuid.uuid4().hex

    async def take(self, checker: Checker, trial: Trial, venue: Venue) -> Evidence | None:
        if trial.check.role is Role.ADVISORY:
            return None
        path = self._folder / f"{self._key(trial.check, venue)}.json"
        if known := _recall(path, venue):
            return known
        async with locked(path.with_suffix(".lock")):
            if known := _recall(path, venue):
                return known
            evidence = await checker.check(trial)
            if baseline_fault([trial.check], [evidence]) is None:
                write_atomically(path, dumps(evidence))
            return evidence

    def _key(self, check: Check, venue: Venue) -> str:
        spec = venue.spec
        # What a grant shows is not named by hash, so its baseline lasts only as long as the kernel.
        is_opaque = check.grant.readable or check.grant.inherit or venue.host.settings.readable
        return digest(
            check,
            (spec.origin.digest, spec.origin.options),
            (spec.setup, spec.services, spec.place, spec.folder, spec.conceal),
            (spec.confinement.sandbox, venue.sandbox.fingerprint(), venue.host.environ.get("TZ")),
            self._session if is_opaque else None,
        )


def _recall(path: Path, venue: Venue) -> Evidence | None:
    with suppress(OSError, ValueError, TypeError, KeyError):
        if time.time() - path.stat().st_mtime < MAX_AGE_SECONDS:
            evidence = restore(loads(path.read_bytes()), Evidence)
            blobs = filter(None, (evidence.output, evidence.state))
            if all(venue.host.blobs.path(blob).exists() for blob in blobs):
                return evidence
    return None
