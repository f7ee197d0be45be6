"""Generate CSV files whose free-text cells contain quotes, delimiters and line breaks.

For a longer run: python tests/csv_fuzzing.py FIRST_SEED FILE_COUNT MEGABYTES
"""

import csv
import random
import re
import sys
import tempfile
from collections import Counter
from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from label_counts import count_label_pairs
from reporter import InputError

TEXT_FRAGMENTS = [
    *['"', '"', '""', "'", "\\", '\\"', ",", ";", "\t", "|", "\n", "\r\n", "\n\n", " ", "#"],
    *["truth", "pred", "truth,pred", "Total", "Source: CRM", "NA", "é", "\ufeff", "5"],
    *["word", "so she said", "I loved it", "bad"],
]
CLASSES = [["0", "1"], ["cat", "dog", "owl"], ["not spam", "spam"], ["1", "2", "3", "4"]]
HEADERS = [
    ["text", "truth", "pred"],
    ["truth", "text", "pred"],
    ["truth", "pred", "text"],
    ["id", "text", "truth", "pred", "note"],
]


@dataclass
class GeneratedTable:
    header: list[str]
    rows: list[list[str]]
    separator: str
    line_end: str

    def count_pairs(self):
        truth_index, pred_index = self.header.index("truth"), self.header.index("pred")
        return Counter((row[truth_index], row[pred_index]) for row in self.rows)


def generate_table(rng, row_count):
    header = rng.choice(HEADERS)
    classes = rng.choice(CLASSES)
    fragments = rng.sample(TEXT_FRAGMENTS, rng.randint(1, 8))
    fuzzed_proportion = rng.choice([3 / row_count, 0.2, 1])

    def generate_cell(column, row_index):
        if column in ("truth", "pred"):
            return classes[row_index] if row_index < len(classes) else rng.choice(classes)
        if column == "id":
            return str(row_index)
        if rng.random() > fuzzed_proportion:
            return "plain text"
        return "".join(rng.choices(fragments, k=rng.randint(0, 6)))

    rows = [
        [generate_cell(column, row_index) for column in header] for row_index in range(row_count)
    ]
    return GeneratedTable(header, rows, rng.choice(",,;\t|"), rng.choice(["\n", "\r\n"]))


def write_with_pandas(table, file):
    frame = pd.DataFrame(table.rows, columns=table.header)
    frame.to_csv(file, sep=table.separator, lineterminator=table.line_end, index=False)


def write_with_csv_module(table, file):
    settings = {"delimiter": table.separator, "lineterminator": table.line_end}
    csv.writer(file, quoting=csv.QUOTE_ALL, **settings).writerows([table.header, *table.rows])


def write_without_quoting(table, file):
    for row in [table.header, *table.rows]:
        file.write(table.separator.join(row) + table.line_end)


WRITERS = [write_with_pandas, write_with_csv_module, write_without_quoting]


def check_round_trip(table, writer, path):
    """Write and read `table`, and return "read" or "rejected".

    Assert that the counts equal those written, or that the error has a line number.
    """
    with path.open("w", encoding="utf-8", newline="") as file:
        writer(table, file)
    try:
        actual = count_label_pairs(path)
    except InputError as error:
        assert re.match(r"line \d+ of ", str(error)), error
        return "rejected"
    # An unquoted line break adds a row without labels, which `table` does not have.
    assert {pair: n for pair, n in actual.items() if any(pair)} == table.count_pairs()
    return "read"


if __name__ == "__main__":
    first_seed, file_count, megabytes = map(int, sys.argv[1:])
    with tempfile.TemporaryDirectory() as directory:
        for seed in range(first_seed, first_seed + file_count):
            table, writer = (
                generate_table(random.Random(seed), 20_000),
                WRITERS[seed % len(WRITERS)],
            )
            table.rows *= (megabytes << 20) // sum(len(",".join(row)) for row in table.rows) + 1
            print(
                seed,
                writer.__name__,
                check_round_trip(table, writer, Path(directory, "a.csv")),
                flush=True,
            )
