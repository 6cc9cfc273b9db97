"""A script that loads a workbook's sheets within a limit on memory: `workbook_trial.py PATH BYTES [SHEET]`.

Calamine loads a sheet whole, as a rectangle with a copy of each repeated string, and aborts its process when
memory runs out. No size that a workbook declares foretells that, so it is tried in a spare process.
"""

import resource
import sys
from pathlib import Path

from python_calamine import CalamineWorkbook

OUT_OF_MEMORY = 3


def load(path: str, most_bytes: int, wanted: str | None = None) -> None:
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    resource.setrlimit(resource.RLIMIT_DATA, (most_bytes, resource.getrlimit(resource.RLIMIT_DATA)[1]))
    with Path(path).open("rb") as file, CalamineWorkbook.from_filelike(file) as workbook:
        for sheet in workbook.sheet_names:
            if wanted in (None, sheet.strip().casefold()):
                workbook.get_sheet_by_name(sheet, load_merged_cells=False)


if __name__ == "__main__":
    try:
        load(sys.argv[1], int(sys.argv[2]), *sys.argv[3:])
    except MemoryError:
        sys.exit(OUT_OF_MEMORY)
