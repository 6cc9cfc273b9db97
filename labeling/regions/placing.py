"""Gives posts their regions. The first of these that names one decides: the post's coordinates, the box of
its place, its file's region, the name of its place."""

import math
import re
from collections.abc import Sequence
from functools import cache, lru_cache
from itertools import compress

import numpy as np

from labeling.corpus.columns.usual_names import plain_heading
from labeling.regions.aliases import RegionNames
from labeling.regions.boundaries import OUTSIDE, UNCLEAR, Boundaries

Cells = dict[str, str]
_HEADINGS = {
    "latitude": "latitude lat latitud breedtegraad geolat geolatitude coordinateslatitude placelat",
    "longitude": "longitude lon lng long longitud lengtegraad geolon geolng geolong geolongitude "
    "coordinateslongitude placelon",
    "longitude, latitude": "geocoordinatescoordinates coordinatescoordinates",  # twarc-csv, flattened tweets
    "latitude, longitude": "tweetcoord latlon latlng latlong",
    "box": "placebox geogeobbox",
    "place": "place placefullname geofullname placename",
}
_NUMBER = re.compile(r"-?\d+(?:\.\d+)?(?:e-?\d+)?")


class Placer:
    def __init__(self, names: RegionNames, boundaries: Boundaries | None) -> None:
        self._boundaries = boundaries
        self._of_spelling, self._of_place = cache(names.find), cache(names.of_place)
        bounded = [names.of(name) for name in boundaries.names] if boundaries else []
        self._regions, self._groups = np.unique(np.array(bounded, object), return_inverse=True)
        self._of_box: dict[str, int] = {}

    def regions(self, given: Sequence[str | None], others: Sequence[Cells]) -> list[str | None]:
        """`given` are the regions that the posts' files gave, and `others` their other columns."""
        headings = set().union(*others)
        found, elsewhere = np.full(len(given), None), np.zeros(len(given), bool)
        if self._boundaries:
            groups = self._by_point(self._boundaries, others, headings)
            if any(boxes := _column("box", others, headings)):
                by_box = self._by_box(self._boundaries, boxes)
                groups, elsewhere = np.where(groups >= 0, groups, by_box), by_box == OUTSIDE
            found[groups >= 0] = self._regions[groups[groups >= 0]]
        regions, places = found.tolist(), _column("place", others, headings)
        for at in np.flatnonzero(np.equal(found, np.array(None))).tolist():
            spelling, place = given[at], "" if elsewhere[at] else places[at]
            named = (spelling and self._of_spelling(spelling)) or (place and self._of_place(place))
            regions[at] = named or spelling or None
        return regions

    def _by_point(self, boundaries: Boundaries, others: Sequence[Cells], headings: set[str]) -> np.ndarray:
        x, y = (_degrees(_column(part, others, headings)) for part in ("longitude", "latitude"))
        for part, order in (("longitude, latitude", 1), ("latitude, longitude", -1)):
            cells = _column(part, others, headings)
            for at in compress(range(len(cells)), cells):
                if len(numbers := _NUMBER.findall(cells[at])) == 2:
                    x[at], y[at] = map(float, numbers[::order])
        # Tools write 0, 0 for a post without coordinates.
        known = (np.abs(x) <= 180) & (np.abs(y) <= 90) & ((x != 0) | (y != 0))
        groups = np.full(len(others), -1)
        groups[known] = np.append(self._groups, -1)[boundaries.holding(x[known], y[known])]
        return groups

    def _by_box(self, boundaries: Boundaries, cells: list[str]) -> np.ndarray:
        new = {cell: list(map(float, _NUMBER.findall(cell))) for cell in set(cells) - self._of_box.keys()}
        boxes = {cell: box for cell, box in new.items() if len(box) == 4 and max(map(abs, box)) <= 180}
        found = boundaries.holding_boxes(np.reshape(list(boxes.values()), (-1, 4)), self._groups)
        self._of_box |= dict.fromkeys(new, UNCLEAR) | dict(zip(boxes, found.tolist(), strict=True))
        return np.array(list(map(self._of_box.__getitem__, cells)))


def places_posts(heading: str) -> bool:
    return any(_rank(part, heading) is not None for part in _HEADINGS)


@lru_cache(maxsize=4096)
def _rank(part: str, heading: str) -> int | None:
    usual, plain = _HEADINGS[part].split(), plain_heading(heading)
    return usual.index(plain) if plain in usual else None


def _column(part: str, others: Sequence[Cells], headings: set[str]) -> list[str]:
    """Each post's cell under the best of the usual headings that it has."""
    found = sorted((rank, each) for each in headings if (rank := _rank(part, each)) is not None)
    columns = [[row.get(heading) or "" for row in others] for _, heading in found] or [[""] * len(others)]
    return (
        columns[0]
        if len(columns) == 1
        else [next(filter(None, cells), "") for cells in zip(*columns, strict=True)]
    )


def _degrees(cells: list[str]) -> np.ndarray:
    try:
        return np.array([cell or "nan" for cell in cells], float)
    except ValueError:
        return np.fromiter(map(_number, cells), float, len(cells))


def _number(cell: str) -> float:
    try:
        return float(cell.replace(",", ".")) if cell else math.nan
    except ValueError:
        return math.nan
