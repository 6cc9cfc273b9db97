"""Keep CSV cells from running as formulas, in a way that importing can undo exactly.

A risky cell gets an apostrophe in front. So does one that would look guarded already.
"""

import re
from collections.abc import Sequence

_RISKY = re.compile(r"'*+(?:[ \n]*+[=+\-@＝＋－＠]|[\t\r])")
RISKY_STARTS = frozenset("' \n=+-@＝＋－＠\t\r")
_NUMBER = re.compile(r"[-+]?[0-9]+(?:\.[0-9]+)?(?:[eE][-+]?[0-9]+)?")


def guard(cell: str) -> str:
    return "'" + cell if _RISKY.match(cell) and not _NUMBER.fullmatch(cell) else cell


def unguard(cells: Sequence[str]) -> list[str]:
    return [cell[1:] if cell[:1] == "'" and _RISKY.match(cell) else cell for cell in cells]
