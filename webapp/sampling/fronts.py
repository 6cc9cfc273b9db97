"""The front of a lineup, kept so that a few items can be put in without reading or writing the others.

Such a lineup lists only the items that arrive before a horizon, and so the level cannot pass that. Settling
lines all items up again long before annotators get there.
"""

from typing import Any, NamedTuple

import numpy as np
from sqlalchemy import insert, select

from labeling import clocks
from labeling.arrays import Floats
from webapp.db.database import db
from webapp.db.tables.sampling import LineupFront

SIZE = 16_384
# A lineup's records are stored in parts of this many, so that a few can be changed alone.
PART = 4096


class Front(NamedTuple):
    arrivals: Floats  # by position in the lineup
    horizon: float  # the arrival that comes next; infinite if no other item waits
    reached: Floats  # by part of the records: the highest level that an earlier lineup reached since
    n_records: int

    def runs_low(self, position: int) -> bool:
        return self.horizon < np.inf and len(self.arrivals) - position < SIZE // 2

    def level(self, position: int) -> float:
        ahead = self.arrivals[position] if position < len(self.arrivals) else self.horizon
        last = self.arrivals[position - 1] if position else None
        return 0.0 if last is None else clocks.level_between(last, ahead if ahead < np.inf else None)


def made_of(arrivals: Floats, horizon: float, n_records: int) -> Front:
    """From sorted arrivals, which are complete up to `horizon`."""
    horizon = min(horizon, arrivals[SIZE] if len(arrivals) > SIZE else np.inf)
    reached = np.zeros(-(-n_records // PART))
    return Front(arrivals[: np.searchsorted(arrivals, horizon)], horizon, reached, n_records)


def of(lineup: Any) -> Front | None:
    """None for a lineup of release 0.4.0 or earlier."""
    if (stored := db.session.scalar(select(LineupFront.data).filter_by(lineup_id=lineup.id))) is None:
        return None
    values = np.frombuffer(stored, "<f8")
    horizon, n_records, end = values[0], int(values[1]), 3 + int(values[2])
    return Front(values[3:end], horizon, values[end:], n_records)


def store(lineup_id: int, front: Front) -> None:
    head = [front.horizon, front.n_records, len(front.arrivals)]
    data = np.concatenate([head, front.arrivals, front.reached]).astype("<f8").tobytes()
    db.session.connection().execute(insert(LineupFront), {"lineup_id": lineup_id, "data": data})
