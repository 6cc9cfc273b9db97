"""Estimates as arrays, which can be stored and sliced without pandas."""

import io
import json
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, fields, replace
from enum import IntEnum
from typing import Any

import numpy as np

from training.estimates.metrics import Metric, chosen, metric_named
from training.estimates.periods import period_name

TREND = ("trend", "trend_low", "trend_high")
FIGURES = ("estimate", "low", "high", "counted", "counted_gold", "counted_model", *TREND)
READINGS = (*FIGURES, "margin")
GAPS = ("unsampled", "only_skipped", "unsettled", "set_aside")
COLUMNS = (
    *("metric", "period", "region", "target", "estimate", "low", "high", "counted", "items", "sample"),
    *("counted_gold", "counted_model", "reason", *TREND, "label", "group"),
)
_NAMES = 5  # the first fields of `Estimates`, which are not arrays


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
    """Metrics for every cell and target. NaN here is None in `rows`, and `why` has the reason."""

    targets: Sequence[str | None]
    regions: Sequence[str]
    groups: Sequence[str]
    metrics: Sequence[str]
    headlines: Sequence[str]  # the metrics that goals and plans are about
    period: np.ndarray  # (cell,)
    region: np.ndarray  # (cell,)
    group: np.ndarray  # (cell,)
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
    reach: np.ndarray  # (cell,): the share of its items that can be labelled; below 1 for a working part

    def read(self, metric: str, reading: str = "estimate") -> np.ndarray:
        return self.readings[:, :, self.metrics.index(metric), READINGS.index(reading)]

    @property
    def has_trend(self) -> bool:
        """Whether the trend says anything that the estimate does not."""
        estimate, trend = (self.readings[..., READINGS.index(name)] for name in ("estimate", "trend"))
        return not np.array_equal(estimate, trend, equal_nan=True)

    @property
    def is_certain(self) -> bool:
        """Whether there are figures, and none rests on a sample: an interval then holds all that could be."""
        return self._has_all_figures and not self._given("margin").any()

    @property
    def is_count(self) -> bool:
        """Whether no figure is corrected, though its interval may be about the wider conversation."""
        size, sample = self.by_rate.sum((0, 1))
        extrapolates = sample and (size > sample or self.gaps[:, GAPS.index("unsettled")].any())
        return self.is_certain or (self._has_all_figures and not extrapolates)

    @property
    def _has_all_figures(self) -> bool:
        return Why.FINE in self.why and not np.isin(self.why, (Why.NO_SAMPLE, Why.NO_SAMPLE_HERE)).any()

    @property
    def is_census(self) -> bool:
        """Whether every figure is a count."""
        return self.is_certain and np.array_equal(self._given("low"), self._given("high"))

    def _given(self, reading: str) -> np.ndarray:
        return self.readings[..., READINGS.index(reading)][self.why == Why.FINE]

    def only(self, cells: np.ndarray | slice) -> "Estimates":
        return replace(self, **{name: array[cells] for name, array in self._arrays().items()})

    def with_metrics(self, names: Sequence[str]) -> "Estimates":
        places = [self.metrics.index(name) for name in names]
        return replace(self, metrics=names, readings=self.readings[:, :, places], why=self.why[:, :, places])

    def places(self) -> list[tuple[str | None, str | None]]:
        """Each cell's period and region, with None for all."""
        return [
            (period_name(first), None if region < 0 else self.regions[region])
            for first, region in zip(self.period, self.region, strict=True)
        ]

    def rows(self, metrics: Sequence[str] = ()) -> Iterator[dict[str, Any]]:
        """Of these metrics, or else of all."""
        places = [(*cell, target) for cell in self.places() for target in self.targets]
        groups = [None if group < 0 else self.groups[group] for group in self.group for _ in self.targets]
        items, sample = self.items.ravel().tolist(), self.sample.ravel().tolist()
        for name in chosen(metrics, self.metrics) or self.metrics:
            index, metric, kind = self.metrics.index(name), metric_named(name), name.partition(":")[0]
            reasons = [why.explain(metric) for why in Why]
            block = self.readings[:, :, index, : len(FIGURES)].reshape(-1, len(FIGURES))
            values = np.where(np.isnan(block), np.array(None), block).tolist()
            whys = self.why[:, :, index].ravel().tolist()
            each = zip(places, groups, values, items, sample, whys, strict=True)
            for place, group, value, n_items, n_sample, why in each:
                row = (kind, *place, *value[:4], n_items, n_sample, *value[4:6], reasons[why], *value[6:])
                yield dict(zip(COLUMNS, (*row, metric.label, group), strict=True))

    def to_bytes(self) -> bytes:
        out, names = io.BytesIO(), json.dumps([getattr(self, field.name) for field in fields(self)[:_NAMES]])
        np.savez(out, allow_pickle=False, names=np.frombuffer(names.encode(), np.uint8), **self._arrays())
        return out.getvalue()

    @classmethod
    def from_bytes(cls, data: bytes) -> "Estimates":
        with np.load(io.BytesIO(data), allow_pickle=False) as stored:
            arrays = dict(stored)
        return cls(*json.loads(arrays.pop("names").tobytes()), **arrays)

    def _arrays(self) -> dict[str, Any]:
        return {field.name: getattr(self, field.name) for field in fields(self)[_NAMES:]}


def headlines_of(*parts: Estimates) -> Estimates:
    """One table with the first headline of each of these, which have the same cells."""
    firsts = [part.with_metrics(part.headlines[:1]) for part in parts]
    names = [part.metrics[0] for part in firsts]
    return replace(
        parts[0],
        metrics=names,
        headlines=names,
        readings=np.concatenate([part.readings for part in firsts], 2),
        why=np.concatenate([part.why for part in firsts], 2),
        item_variance=np.max([part.item_variance for part in parts], 0),
        corpus_variance=np.max([part.corpus_variance for part in parts], 0),
    )


def joined(*parts: Estimates) -> Estimates:
    """The cells of tables with the same names."""
    # Tables of different populations may sample at different numbers of rates.
    rates = max(part.by_rate.shape[1] for part in parts)
    arrays = [
        part._arrays()
        | {"by_rate": np.pad(part.by_rate, ((0, 0), (0, rates - part.by_rate.shape[1]), (0, 0)))}
        for part in parts
    ]
    whole: dict[str, Any] = {name: np.concatenate([each[name] for each in arrays]) for name in arrays[0]}
    return replace(parts[0], **whole)
