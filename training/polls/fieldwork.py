"""Field dates as pollsters print them: two columns, one day, or a span such as "28 Apr – 2 May 2014"."""

import re
from datetime import UTC, date, datetime

from labeling.corpus.dates import Order, parse_time

_BETWEEN = re.compile(r"\s+(?:-|to|a|al|au|bis|t/m)\s+|\s*[–—]\s*|(?<=\d{4}-\d\d-\d\d)/", re.IGNORECASE)
_YEAR, _DAY = re.compile(r"\b\d{4}\b"), re.compile(r"(?<!\d)\d{1,2}(?!\d)")
_MONTH = re.compile(r"[^\W\d]{3,}")


def split_span(text: str) -> tuple[str, str]:
    """The first and last day, each completed with what only the other one says."""
    parts = _BETWEEN.split(text)
    if len(parts) == 1 and text.count("-") == 1 and ":" not in text:
        parts = text.split("-")
    if len(parts) != 2:
        return text, text
    first, last = (part.strip() for part in parts)
    if not _MONTH.search(text):
        # "12/26 - 12/30/2015", or "3-6/5/2014"
        given, whole = re.split(r"[/.-]", first.rstrip(".")), re.split(r"[/.]", last)
        return ("/".join(given + whole[len(given) :]) if len(given) < len(whole) == 3 else first), last

    def completed(own: str, other: str) -> str:
        found = [pattern.findall(own) or pattern.findall(other) for pattern in (_DAY, _MONTH, _YEAR)]
        return " ".join(word for words in found for word in words)

    return completed(first, last), completed(last, first)


def parse_day(text: str, order: Order | None) -> date | None:
    seconds = parse_time(text, order)
    return None if seconds is None else datetime.fromtimestamp(seconds, UTC).date()
