"""The quick reader of plain numbers, and reading in blocks, against the plain way."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from core.atlas import text_files
from core.errors import InputError
from core.stats.parallel import silent
from precompute.ingest.cells import to_numbers
from precompute.ingest.table import read_table, table_parts
from tests.ingest.conftest import matrix_frame

STYLES = ["{:.0f}", "{:.2f}", "{:.9f}", "{!r}", "{:.3e}", '"{:.1f}"', " {:.4f} ", "{:+.1f}", "{:.0f}."]


@pytest.mark.parametrize("seed", range(6))
def test_numbers_are_those_that_python_reads(tmp_path, seed):
    random, delimiter = np.random.default_rng(seed), "\t,"[seed % 2]
    numbers = random.normal(size=(120, 30)) * 10.0 ** random.integers(-4, 13, (120, 30))
    cells = [[random.choice(STYLES).format(number) for number in row] for row in numbers.tolist()]
    expected = np.array([[float(cell.strip('"')) for cell in row] for row in cells])
    for row, column, blank in zip(
        random.integers(0, 120, 40), random.integers(0, 30, 40), ["", "NA", "-999", "nan"] * 10, strict=True
    ):
        cells[row][column], expected[row, column] = blank, np.nan
    lines = [["gene", *(f"S{n}" for n in range(30))], *([f'"G{n}, long"', *row] for n, row in enumerate(cells))]
    (path := tmp_path / "m.txt").write_text(
        "".join(delimiter.join(line) + "\n" * random.integers(1, 3) for line in lines)
    )
    quick, plain = read_table(path, numeric=True), read_table(path)
    assert str(quick.columns[-1].type) == "double"
    assert_array_equal(to_numbers(quick, range(1, 31))[0].T, expected)
    assert_array_equal(to_numbers(plain, range(1, 31))[0].T, expected)
    assert quick.text(0) == plain.text(0) and quick.lines.tolist() == plain.lines.tolist()


@pytest.mark.parametrize("size", [200, 333, 1000])
def test_blocks_part_no_row_and_count_lines(tmp_path, size):
    rows = [f'G{n}\t"two\nlines"\t{n}' if n % 7 == 0 else f"G{n}\tplain\t{n}" for n in range(300)]
    (path := tmp_path / "t.txt").write_bytes(("gene\tnote\tn\r" + "\r".join(rows)).encode("utf-16"))
    parts = list(table_parts(path, lambda _: [0, 2], size, silent))
    assert len(parts) > 3
    assert (
        [int(n) for part in parts for n in part.text(1)]
        == [line - 2 for part in parts for line in part.lines]
        == list(range(300))
    )


def test_a_windows_letter_after_a_long_plain_start(tmp_path, monkeypatch):
    monkeypatch.setattr(text_files, "SAMPLE_BYTES", 100)
    (path := tmp_path / "t.txt").write_bytes(("plain\n" * 50 + "Zürich").encode("cp1252"))
    assert text_files.read_text(path).endswith("\nZürich")


def test_text_far_down_a_matrix_is_found(load):
    frame = matrix_frame([f"G{n}" for n in range(200)]).astype(object)
    frame.loc[150, "P20"] = "<LOD"
    with pytest.raises(InputError, match="line 152, column “P20”: “<LOD” is not a number"):
        load({"expression": frame})


def test_numbered_probes_are_not_taken_for_entrez_ids(load):
    frame = matrix_frame(list(range(12, 912, 3)))[::-1].assign(gene=lambda rows: rows["gene"] * 97)
    with pytest.raises(InputError, match="do not look like Entrez ids"):
        load({"expression": frame})
    assert list(
        load({"expression": frame[:2], "probe_map": "probe,gene\n88173,TP53\n87882,KRAS\n"})
        .layer("expression")
        .features["gene"]
    ) == ["KRAS", "TP53"]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize("name", ["Foë", "Müller", "Besançon"])
def test_one_accent_in_a_short_file(tmp_path, encoding, name):
    (path := tmp_path / "t.txt").write_text(text := f"site\tn\n{name}\t1\n", encoding)
    assert text_files.read_text(path) == text
