"""Estimates as arrays, which can be stored and sliced without pandas."""

import io
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, fields
from enum import IntEnum
from typing import Any

import numpy as np

from training.estimates.metrics import METRICS, Metric

TREND = ("trend", "trend_low", "trend_high")
FIGURES = ("estimate", "low", "high", "counted", "counted_gold", "counted_model", *TREND)
READINGS = (*FIGURES, "margin")
GAPS = ("unsampled", "only_skipped", "unsettled", "set_aside")
COLUMNS = (
    *("metric", "period", "region", "target", "estimate", "low", "high", "counted", "items", "sample"),
    *("counted_gold", "counted_model", "reason", *TREND),
)


class Why(IntEnum):
    """Why a figure is missing."""

    FINE = 0
    NO_POLARITY = 1
    ONE_CANDIDATE = 2
    NO_DATES = 3
    EMPTY = 4
    NO_SAMPLE = 5
    NO_SAMPLE_HERE = 6
    NOTHING_TO_DIVIDE_BY = 7
    UNBOUNDED = 8

    def explain(self, metric: Metric) -> str | None:
        return _REASONS[self].format(metric.needs) or None


_REASONS = {
    Why.FINE: "",
    Why.NO_POLARITY: "No label is marked as positive or negative.",
    Why.ONE_CANDIDATE: "This needs two or more candidates.",
    Why.NO_DATES: "No post has a date in these periods.",
    Why.EMPTY: "There are no items here.",
    Why.NO_SAMPLE: "There is no random sample yet. Label some items in Tagvote, or import one.",
    Why.NO_SAMPLE_HERE: "No item of the random sample has been labelled here yet.",
    Why.NOTHING_TO_DIVIDE_BY: "No item here has been labelled {}.",
    Why.UNBOUNDED: "Too few negative items to set an upper limit.",
}


@dataclass(frozen=True)
class Estimates:
    """Every metric for every cell and target. NaN here is None in `rows`, and `why` has the reason."""

    targets: Sequence[str | None]
    regions: Sequence[str]
    period: np.ndarray  # (cell,)
    region: np.ndarray  # (cell,)
    items: np.ndarray  # (cell, target)
    sample: np.ndarray  # (cell, target)
    readings: np.ndarray  # (cell, target, metric, reading)
    why: np.ndarray  # (cell, target, metric)

    # What the planner works from.
    by_rate: np.ndarray  # (cell, sampling rate, 2): the items that need a sample, and those answered in it
    gaps: np.ndarray  # (cell, gap): items in each of `GAPS`
    item_variance: np.ndarray  # (cell,): the variance that one unknown item gives the headline metric
    corpus_variance: np.ndarray  # (cell,): what is left of its variance once every item is labelled
    tilt: np.ndarray  # (cell,): its items' mean chance of being drawn, over that of their strata

    def read(self, metric: str, reading: str = "estimate") -> np.ndarray:
        return self.readings[:, :, list(METRICS).index(metric), READINGS.index(reading)]

    @property
    def has_trend(self) -> bool:
        """Whether the trend says anything that the estimate does not."""
        estimate, trend = (self.readings[..., READINGS.index(name)] for name in ("estimate", "trend"))
        return not np.array_equal(estimate, trend, equal_nan=True)

    @property
    def is_certain(self) -> bool:
        """Whether there are figures, and none rests on a sample: an interval then holds all that could be."""
        margins, waiting = self._given("margin"), np.isin(self.why, (Why.NO_SAMPLE, Why.NO_SAMPLE_HERE))
        return bool(len(margins)) and not margins.any() and not waiting.any()

    @property
    def is_census(self) -> bool:
        """Whether every figure is a count."""
        return self.is_certain and np.array_equal(self._given("low"), self._given("high"))

    def _given(self, reading: str) -> np.ndarray:
        return self.readings[..., READINGS.index(reading)][self.why == Why.FINE]

    def only(self, cells: np.ndarray | slice) -> "Estimates":
        return Estimates(self.targets, self.regions, *(array[cells] for array in self._arrays().values()))

    def places(self) -> list[tuple[str | None, str | None]]:
        """Each cell's period and region, with None for all."""
        return [
            (None if np.isnat(day) else str(day), None if region < 0 else self.regions[region])
            for day, region in zip(self.period, self.region, strict=True)
        ]

    def rows(self, metrics: Sequence[str] = tuple(METRICS)) -> Iterator[dict[str, Any]]:
        places = [(*cell, target) for cell in self.places() for target in self.targets]
        items, sample = self.items.ravel().tolist(), self.sample.ravel().tolist()
        for name in metrics:
            index = list(METRICS).index(name)
            reasons = [why.explain(METRICS[name]) for why in Why]
            block = self.readings[:, :, index, : len(FIGURES)].reshape(-1, len(FIGURES))
            values = np.where(np.isnan(block), np.array(None), block).tolist()
            whys = self.why[:, :, index].ravel().tolist()
            for place, value, n_items, n_sample, why in zip(places, values, items, sample, whys, strict=True):
                row = (name, *place, *value[:4], n_items, n_sample, *value[4:6], reasons[why], *value[6:])
                yield dict(zip(COLUMNS, row, strict=True))

    def to_bytes(self) -> bytes:
        """The arrays alone: the names are kept beside them."""
        out = io.BytesIO()
        np.savez(out, allow_pickle=False, **self._arrays())
        return out.getvalue()

    @classmethod
    def from_bytes(cls, data: bytes, targets: Sequence[str | None], regions: Sequence[str]) -> "Estimates":
        with np.load(io.BytesIO(data), allow_pickle=False) as arrays:
            return cls(targets, regions, **arrays)

    def _arrays(self) -> dict[str, np.ndarray]:
        return {field.name: getattr(self, field.name) for field in fields(self)[2:]}


def joined(*parts: Estimates) -> Estimates:
    arrays = zip(*(part._arrays().values() for part in parts), strict=True)
    return Estimates(parts[0].targets, parts[0].regions, *map(np.concatenate, arrays))
