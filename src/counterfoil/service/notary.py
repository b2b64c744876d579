"""Signs plans, and notes each in the record once."""

import asyncio
from collections.abc import Mapping
from datetime import UTC, datetime, timedelta
from typing import Any

from counterfoil.customers import Keys, Record
from counterfoil.customers.links import Grant
from counterfoil.customers.plans import Contents, Plan
from counterfoil.customers.receipts import sign
from counterfoil.customers.record import heading
from counterfoil.customers.transcript import digest
from counterfoil.results.serial import to_json
from counterfoil.results.wording import Wording

_SAME_PLAN = timedelta(minutes=10)  # covers a double tap, a retry, and a print after a download


class Notary:
    """A plan that is asked for again soon is the same plan, with the same time and receipt.

    For that it keeps a digest and the time of each recent plan, in memory.
    """

    def __init__(self, record: Record | None) -> None:
        self._record, self._lock = record, asyncio.Lock()
        self._recent: dict[str, datetime] = {}  # the oldest first

    async def issue(
        self,
        contents: Contents,
        words: Wording,
        grant: Grant | None,
        keys: Keys,
        *,
        signed: Mapping[str, Any],
        recorded: Mapping[str, Any],
    ) -> Plan:
        """The plan with its receipt, which holds `signed`. The record gets `recorded` first."""
        link, reference = (grant.id, grant.reference) if grant else (None, None)
        async with self._lock:
            now = datetime.now(UTC)
            while (
                self._recent and self._recent[first := next(iter(self._recent))] < now - _SAME_PLAN
            ):
                del self._recent[first]
            key = digest(to_json([link, signed, str(contents.plan(words, now))], None))["sha256"]
            issued = self._recent.get(key, now)
            plan = contents.plan(words, issued)
            about = {"columns": heading("plan", reference, link, issued)}
            receipt = sign({**about, **signed}, str(plan), keys)
            if self._record and key not in self._recent:
                await asyncio.to_thread(self._record.add, {**about, **recorded, "plan": str(plan)})
            self._recent[key] = issued
        return plan.followed_by(receipt)
