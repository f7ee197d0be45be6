"""Tests that the record's JSON and checksum are exactly those that the `json` module gives."""

import copy
import hashlib
import json
import math

import numpy as np
import pytest

import reporter
from reporter.schema.serialization import compute_checksum, serialize_with_checksum, to_json

RNG = np.random.default_rng(0)
NUMBERS = [
    *(RNG.normal(size=2500) * 10.0 ** RNG.integers(-8, 20, 2500)).tolist(),
    *(sign * 10.0**exponent for exponent in range(-20, 24) for sign in (1, -1)),
    *(0, 1, -0.0, 5e-324, 2**53 + 1, 10**16, 10**25),
]
TEXTS = [
    *map(chr, range(0xA2)),
    "a × b",
    "😀",
    "\u2028",
    "\udc80",
    '": 1e-7, 1',
    "site1",
    "0.00001",
]
TABLES = {
    "numbers": [{"z": number, "a": {"n": number, "b": True}, "m": None} for number in NUMBERS],
    "texts": [{"b": text, "a" + text: 1} for text in TEXTS],
    "lists": [{"b": [1, {"d": 2, "c": 1e-7}], "a": ()}, {"b": [1e16], "a": 3}],
    "overflow": [{"a": 1e308}],
}


@pytest.mark.parametrize("rows", [*TABLES.values(), [{"a": math.nan}]], ids=[*TABLES, "nan"])
def test_checksum_is_that_of_the_canonical_json(rows):
    # One unusual row changes the encoder of its neighbours, so each is also tested alone.
    for table in [rows, *([row] for row in rows)]:
        stored = {"rows": table, "empty": [], "zero": 0, "about": {"é": 1}}
        canonical = json.dumps(json.loads(json.dumps(stored), parse_int=float), sort_keys=True)
        expected = hashlib.sha256(canonical.encode()).hexdigest()
        assert compute_checksum(stored | {"checksum": "ignored"}) == expected


@pytest.mark.parametrize("name", ["numbers", "lists"])
def test_each_row_is_one_line_with_python_number_formats(name):
    lines = ",\n  ".join(map(json.dumps, TABLES[name]))
    assert (
        to_json({"a": 1, "rows": TABLES[name]}) == f'{{\n "a": 1,\n "rows": [\n  {lines}\n ]\n}}\n'
    )


def test_control_characters_are_escaped_and_other_text_is_not():
    text = to_json({"rows": TABLES["texts"]})
    assert json.loads(text) == {"rows": TABLES["texts"]}
    assert "a × b" in text
    assert not set(text) & {"\x1b", "\x7f", "\x9b", "\u2028", "\udc80"}


def test_nan_in_a_new_record_raises_instead_of_becoming_null():
    record = reporter.evaluate(reference=[0, 1, 1], prediction=[0, 1, 0]).record
    metrics = (copy.replace(record.metrics[0], lower=math.nan),)
    with pytest.raises(ValueError, match="not JSON compliant"):
        serialize_with_checksum(copy.replace(record, metrics=metrics))
