"""Dates as people and platforms spell them. Whether the day comes first is never guessed."""

import re
from collections.abc import Iterable, Sequence
from datetime import UTC, datetime, timedelta, timezone, tzinfo
from operator import attrgetter, itemgetter
from typing import Literal

from labeling.errors import InputError
from labeling.names import plain_letters

Order = Literal["day-first", "month-first"]
ORDERS: tuple[Order, ...] = ("day-first", "month-first")

_MONTH_NAMES = (
    "january enero janeiro januari janvier januar",
    "february febrero fevereiro februari fevrier februar",
    "march marzo marco maart mrt mars marz",
    "april abril avril",
    "may mayo maio mei mai",
    "june junio junho juni juin",
    "july julio julho juli juillet",
    "august agosto augustus aout",
    "september septiembre setiembre setembro septembre",
    "october octubre outubro oktober octobre",
    "november noviembre novembro novembre",
    "december diciembre dezembro decembre dezember",
)
_MONTHS = {
    name[:length]: month
    for month, names in enumerate(_MONTH_NAMES, 1)
    for name in names.split()
    for length in (3, 4, None)
}
_ZONES = {"z": 0, "utc": 0, "gmt": 0, "cet": 1, "cest": 2, "brt": -3, "est": -5, "edt": -4, "cst": -6}
_ZONES |= {"cdt": -5, "mst": -7, "mdt": -6, "pst": -8, "pdt": -7}
_CLOCK = re.compile(
    r"(?<![\d:])t?(\d{1,2})[:h](\d\d)(?::(\d\d)(?:[.,]\d+)?)?\s*(?:([ap])\.? ?m\b\.?)?"
    rf"\s*(?:({'|'.join(_ZONES)})\b)?\s*(?:([+-])(\d\d?):?(\d\d)?(?![\d/.-]))?"
)
_YEAR_LAST = re.compile(r"(?<![\d:/.-])(\d{1,2})([/.-]) ?(\d{1,2})\2 ?(\d{4}|\d\d)(?![\d:])")
_TWITTER = re.compile(r"\w{3} (\w{3}) (\d\d) (\d\d:\d\d:\d\d) ([+-]\d{4}) (\d{4})")
_NUMBER = re.compile(r"\d+(\.\d+)?")
_WORD = re.compile(r"[a-z]+")
_DIGITS = re.compile(r"\d+")
_GLANCE = 50
_EXCEL_EPOCH = datetime(1899, 12, 30)
_LATEST = datetime(2200, 1, 1, tzinfo=UTC).timestamp()
_EARLIEST = datetime(1900, 1, 1, tzinfo=UTC).timestamp()


class AmbiguousDatesError(InputError):
    def __init__(self, column: str, example: str) -> None:
        super().__init__(
            f'Are the dates in "{column}" day-first or month-first? "{example}" could be either. '
            "Say which (--dates day-first or --dates month-first), or write them as YYYY-MM-DD."
        )
        self.column, self.example = column, example


def depends_on_order(values: Iterable[str]) -> bool:
    return any(map(_YEAR_LAST.search, values))


def check_year_is_last(values: Sequence[str], column: str) -> None:
    """20-03-01, 20-03-15 and 20-04-02 are one spring, not the 20th of a month in three different years."""
    if not any(map(_YEAR_LAST.search, values[:_GLANCE])):
        return
    short = [match for match in map(_YEAR_LAST.search, dict.fromkeys(values)) if match and len(match[4]) == 2]
    firsts, lasts = {int(match[1]) for match in short}, {int(match[4]) for match in short}
    if short and min(firsts) > 12 and max(lasts) <= 31 and len(lasts) >= len(firsts) + 2:
        raise InputError(
            f'The dates in "{column}", such as "{short[0][0]}", may begin with the year. '
            'Write them as YYYY-MM-DD, or leave them out (--time "").'
        )


def find_order(values: Iterable[str], column: str = "date") -> Order | None:
    """The order that the first telling value shows, or None if no value depends on it."""
    example = None
    for value in values:
        if match := _YEAR_LAST.search(value):
            first, second = int(match[1]), int(match[3])
            if first > 12 >= second:
                return "day-first"
            if second > 12 >= first:
                return "month-first"
            if first != second and 0 < first <= 12 and second:
                example = example or value.strip()
    if example:
        raise AmbiguousDatesError(column, example)
    return None


def parse_time(value: str, order: Order | None = None, zone: tzinfo = UTC) -> int | None:
    """Seconds since 1970 in UTC, or None if `value` is not a date. `zone` is for values that name none."""
    try:
        moment = _moment(value.strip(), order)
        seconds = (moment if moment.tzinfo else moment.replace(tzinfo=zone)).timestamp()
    except (ValueError, OverflowError, KeyError, OSError):
        return None
    return int(seconds) if _EARLIEST <= seconds < _LATEST else None


def parse_times(values: Sequence[str], order: Order | None = None, zone: tzinfo = UTC) -> list[int | None]:
    distinct = list(dict.fromkeys(values))
    times = _all_iso(distinct, zone) or [parse_time(value, order, zone) for value in distinct]
    if len(distinct) == len(values):
        return times
    return list(map(dict(zip(distinct, times, strict=True)).__getitem__, values))


def _all_iso(values: Sequence[str], zone: tzinfo) -> list[int | None] | None:
    """What `parse_time` gives, four times as fast, if every value is a plausible ISO date."""
    if set(map(itemgetter(slice(4, 5)), values)) != {"-"}:
        return None
    try:
        moments = list(map(datetime.fromisoformat, values))
    except ValueError:
        return None
    if not all(map(attrgetter("tzinfo"), moments)):
        moments = [each if each.tzinfo else datetime.combine(each, each.time(), zone) for each in moments]
    seconds = list(map(datetime.timestamp, moments))
    return list(map(int, seconds)) if min(seconds) >= _EARLIEST and max(seconds) < _LATEST else None


def _moment(value: str, order: Order | None) -> datetime:
    if value[4:5] == "-":
        try:
            return datetime.fromisoformat(value)
        except ValueError:
            pass
    if tweeted := _TWITTER.fullmatch(value):
        month, day, clock, offset, year = tweeted.groups()
        return datetime.fromisoformat(f"{year}-{_MONTHS[month.lower()]:02}-{day}T{clock}{offset}")
    if _NUMBER.fullmatch(value):
        return _from_number(value)
    if len(value) > 80:
        raise ValueError(value)
    if value[8:9] == "T" and value[:8].isdigit():
        return datetime.fromisoformat(value)
    value = plain_letters(value)
    if not (time := _CLOCK.search(value)):
        return datetime(*_day(value, order))
    hour, minute, second, half, zone, sign, zone_hours, zone_minutes = time.groups()
    hours = int(hour) % 12 + 12 * (half == "p") if half else int(hour)
    shift = timedelta(hours=_ZONES.get(zone, 0))
    if sign:
        shift += int(f"{sign}1") * timedelta(hours=int(zone_hours), minutes=int(zone_minutes or 0))
    date = _day(_CLOCK.sub(" ", value), order)
    return datetime(*date, hours, int(minute), int(second or 0), 0, timezone(shift) if zone or sign else None)


def _from_number(value: str) -> datetime:
    digits = len(value.partition(".")[0])
    if digits == 5:
        return _EXCEL_EPOCH + timedelta(seconds=round(float(value) * 86_400))
    if digits in (8, 14):
        return datetime.strptime(value, "%Y%m%d" if digits == 8 else "%Y%m%d%H%M%S")
    unit = {9: 1, 10: 1, 12: 10**3, 13: 10**3, 16: 10**6}[digits]
    return datetime.fromtimestamp(float(value) / unit, UTC)


def _day(value: str, order: Order | None) -> tuple[int, int, int]:
    if match := _YEAR_LAST.search(value):
        day, month = int(match[1]), int(match[3])
        if order == "month-first" or (order is None and month > 12):
            day, month = month, day
        elif order is None and month != day <= 12:
            raise ValueError(value)
        return _year(match[4]), month, day
    numbers = _DIGITS.findall(value)
    # The last name is the month: "mar" also begins the Spanish and French for Tuesday.
    if months := [_MONTHS[word] for word in _WORD.findall(value) if word in _MONTHS]:
        first, second = numbers
        year, date = (first, second) if len(first) == 4 else (second, first)
        return _year(year), months[-1], int(date)
    year, month_number, date = numbers[:3]
    if len(year) != 4 or numbers[3:] not in ([], numbers[:3]):
        raise ValueError(value)
    return int(year), int(month_number), int(date)


def _year(digits: str) -> int:
    year = int(digits)
    return year if len(digits) == 4 else year + (2000 if year < 69 else 1900)
