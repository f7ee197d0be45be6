"""Wide CSV files, from which the requested columns are extracted before parsing."""

import csv
import io
import random
from collections import Counter
from types import SimpleNamespace

import pytest

import reporter
from reporter.data.config import normalize_column_name, normalize_column_names
from reporter.io.csv import line_index, reader
from reporter.io.csv.projection import project_columns

COLUMN_COUNT = 400
PLAIN_CELLS = ["", "1", "0.25", "naïve", "x" * 70]
SPECIAL_CELLS = ['"a"', '"a""b"', '"a,b"', '"a\nb"', 'a"b', '"a"b', "a\rb", "a,b", "a\nb"]


def parse_rows(content):
    return list(csv.reader(io.StringIO(content.decode(), newline="")))


def test_projection_equals_the_csv_module_or_declines():
    generator, projected_count = random.Random(0), 0
    for _ in range(500):
        rows = [generator.choices(PLAIN_CELLS, k=COLUMN_COUNT) for _ in range(4)]
        positions = sorted(generator.sample([0, 1, 63, 64, 200, COLUMN_COUNT - 1], 3))
        for cell in generator.choices(SPECIAL_CELLS, k=generator.randrange(3)):
            generator.choice(rows)[generator.choice([*positions, 100])] = cell
        line_end = generator.choice(["\n", "\r\n"])
        content = (line_end.join(map(",".join, rows)) + generator.choice([line_end, ""])).encode()
        byte_range = range(7, 7 + len(content))
        actual = project_columns(
            b"header\n" + content + b'\n"', byte_range, ",", COLUMN_COUNT, positions
        )
        if actual is not None:
            projected_count += 1
            expected = parse_rows(content)
            assert {len(row) for row in expected} == {COLUMN_COUNT}
            assert parse_rows(actual) == [[row[i] for i in positions] for row in expected]
    assert projected_count > 200


@pytest.mark.parametrize("line_end", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize("note", ["plain", "a, b", "two\nlines"])
@pytest.mark.parametrize("delimiter", [",", "\t"])
def test_wide_file_gives_the_counts_of_its_rows(tmp_path, monkeypatch, line_end, note, delimiter):
    monkeypatch.setattr(line_index, "_CHUNK_BYTES", 5000)  # only some blocks have the note
    monkeypatch.setattr(reader, "_MIN_BLOCK_BYTES", 1)
    monkeypatch.setattr(reader, "_MIN_BLOCK_BYTES_PER_COLUMN", 1)
    generator = random.Random(0)
    pairs = [tuple(generator.choices(["no", "yes"], k=2)) for _ in range(60)]
    filler = [f"x{index}" for index in range(COLUMN_COUNT // 2)]
    rows = [
        [note if index == 30 else "", *filler, actual, *filler, predicted]
        for index, (actual, predicted) in enumerate(pairs)
    ]
    header = ["note", *filler, "actual", *(f"{name}b" for name in filler), "predicted"]
    with (path := tmp_path / "wide.csv").open("w", newline="") as file:
        writer = csv.writer(file, delimiter=delimiter, lineterminator=line_end)
        writer.writerows([header, *rows[:10], [], *rows[10:]])
    counts = reporter.evaluate(path).record.counts
    assert {(row.reference, row.prediction): row.n for row in counts} == Counter(pairs)


@pytest.mark.parametrize("extra_name", ["y", "# y", "ｙ", "a\0b"])
def test_header_is_normalized_as_each_of_its_names_is(extra_name):
    names = (*(f"A{chr(code)}b" for code in range(1, 128) if chr(code) != "#"), "", extra_name)
    assert normalize_column_names(names) == tuple(map(normalize_column_name, names))


def test_scan_of_rare_quotes_and_line_breaks_equals_that_of_every_byte(tmp_path, monkeypatch):
    generator, file = random.Random(0), SimpleNamespace(path=tmp_path / "rows.csv")
    for _ in range(300):
        file.path.write_bytes(bytes(generator.choices(b'ab,\\"\r\n', k=40)))
        actual = line_index._scan_bytes(file, 0)
        with monkeypatch.context() as patch:
            patch.setattr(line_index, "_MAX_RARE_COUNT", 0)
            assert actual == line_index._scan_bytes(file, 0)
        assert actual.line_count == len(file.path.read_bytes().splitlines())
