"""Small files that repeat a long value until it fills the memory."""

import zipfile

import openpyxl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from labeling.corpus.tables import read_rows
from labeling.errors import InputError

LONG, TIMES = "a" * 1_000_000, 10_000
REPEATED = pa.DictionaryArray.from_arrays(pa.array([0] * TIMES, pa.int32()), [LONG])


def parquet(column, **options):
    def write(path):
        pq.write_table(pa.table({"text": column()}), path, compression="zstd", store_schema=False, **options)

    return write


def xlsx(path):
    openpyxl.Workbook().save(empty := path.with_name("empty.xlsx"))
    rows = '<row><c t="s"><v>0</v></c></row>' * TIMES
    own = {
        "xl/sharedStrings.xml": f"<sst><si><t>{LONG}</t></si></sst>",
        "xl/worksheets/sheet1.xml": f"<worksheet><sheetData>{rows}</sheetData></worksheet>",
    }
    with zipfile.ZipFile(empty) as old, zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as new:
        for name in {*old.namelist(), *own}:
            new.writestr(name, own.get(name) or old.read(name))


def ods(path):
    cell = f'<table:table-cell office:value-type="string"><text:p>{LONG}</text:p></table:table-cell>'
    row = f'<table:table-row table:number-rows-repeated="{TIMES}">{cell}</table:table-row>'
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as file:
        file.writestr("mimetype", "application/vnd.oasis.opendocument.spreadsheet")
        file.writestr("META-INF/manifest.xml", "<manifest/>")
        file.writestr("content.xml", f'<table:table table:name="One">{row}</table:table>')


SWELLING = {
    "dictionary.parquet": parquet(lambda: REPEATED),
    "list.parquet": parquet(lambda: pa.ListArray.from_arrays([0, TIMES], REPEATED)),
    "struct.parquet": parquet(lambda: pa.StructArray.from_arrays([REPEATED], ["full"])),
    "prefixes.parquet": parquet(
        lambda: pa.array([LONG[:100_000]] * 700),
        use_dictionary=False,
        column_encoding="DELTA_BYTE_ARRAY",
        data_page_size=1 << 30,
    ),
    "nulls.parquet": parquet(lambda: pa.nulls(10_000_000, pa.bool_())),
    "shared.xlsx": xlsx,
    "repeated.ods": ods,
}


@pytest.mark.parametrize("name", SWELLING)
def test_a_small_file_that_swells_is_refused_with_the_limit(tmp_path, name):
    SWELLING[name](tmp_path / name)
    assert (tmp_path / name).stat().st_size < 100_000
    with pytest.raises(InputError, match=r"more than \d+ MB.* the limit for a"):
        read_rows(tmp_path / name)


def test_ordinary_repeats_and_nesting_are_read(tmp_path):
    row = {"text": "Vote!", "user": {"name": "ana", "tags": ["a", "b"]}, "raw": b"x", "a.b": "c"}
    table = pa.Table.from_pylist([row, dict.fromkeys(row)] * 50)
    pairs = pa.array([[("k", "v")]] * 100, pa.map_(pa.string(), pa.string()))
    pq.write_table(table.append_column("pairs", pairs), tmp_path / "a.parquet", row_group_size=30)
    assert read_rows(tmp_path / "a.parquet").column("user.tags") == ["a b", ""] * 50
