"""CSV files with random free text are read exactly, or raise an error with a line number."""

import random
from collections import Counter

import pytest

from csv_fuzzing import (
    check_round_trip,
    generate_table,
    write_with_csv_module,
    write_with_pandas,
    write_without_quoting,
)
from reporter.io.csv import line_index, reader

SEED_COUNT = 120


@pytest.mark.parametrize(
    ("writer", "min_read_count"),
    [
        (write_with_pandas, SEED_COUNT),
        (write_with_csv_module, SEED_COUNT),
        (write_without_quoting, SEED_COUNT // 3),
    ],
)
def test_counts_round_trip_or_error_has_line_number(writer, min_read_count, tmp_path, monkeypatch):
    monkeypatch.setattr(line_index, "_CHUNK_BYTES", 1000)  # splits a small file into several chunks
    monkeypatch.setattr(reader, "_MIN_BLOCK_BYTES", 1)
    monkeypatch.setattr(reader, "_MIN_BLOCK_BYTES_PER_COLUMN", 1)
    outcomes = Counter()
    for seed in range(SEED_COUNT):
        rng = random.Random(seed)
        table = generate_table(rng, rng.choice([5, 8, 30, 300]))
        outcomes[check_round_trip(table, writer, tmp_path / "table.csv")] += 1
    assert outcomes["read"] >= min_read_count
