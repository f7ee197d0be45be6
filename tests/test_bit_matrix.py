"""`BitMatrix` against the same operations on a dense NumPy array."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse

from reporter.bit_matrix import BitMatrix
from reporter.data.label_sets.table import encode_rows


@pytest.fixture(params=[2, 8, 50, 64, 65, 200])
def masks(request):
    rng = np.random.default_rng(request.param)
    return rng.random((2, 40, request.param)) < rng.choice([0, 0.02, 0.5, 1], (40, 1))


def test_conversions_keep_every_element(masks):
    mask, lists = masks[0], sparse.csr_array(masks[0])
    matrix = BitMatrix.from_lists(lists.indptr, lists.indices, mask.shape[1])
    assert_array_equal(matrix.words, BitMatrix.from_dense(mask).words)
    assert_array_equal(matrix.to_dense(), mask)
    assert_array_equal(matrix.to_sparse().toarray(), mask)
    assert_array_equal(matrix.get_elements(mask.shape[1] - 1), mask[:, -1])
    columns = np.arange(40) * 7 % mask.shape[1]
    assert_array_equal(matrix.get_elements(columns), mask[np.arange(40), columns])


def test_products_equal_those_of_the_dense_matrix(masks):
    mask, matrix = masks[0], BitMatrix.from_dense(masks[0])
    rng = np.random.default_rng(0)
    weights, values = rng.random(40), rng.random(mask.shape[1])
    assert_allclose(matrix @ values, mask @ values)
    assert_allclose(matrix @ np.full_like(values, 0.3), mask.sum(axis=1) * 0.3)
    assert_allclose(matrix.sum_columns(weights), weights @ mask)


def test_set_operations_apply_to_each_row(masks):
    first, second = map(BitMatrix.from_dense, masks)
    assert_array_equal((first & second).to_dense(), masks[0] & masks[1])
    assert_array_equal((first - second).to_dense(), masks[0] & ~masks[1])


def test_equal_rows_share_a_code_and_the_empty_set_has_code_zero(masks):
    label_sets, codes = encode_rows([*map(BitMatrix.from_dense, masks)])
    assert_array_equal([label_sets[row_codes].to_dense() for row_codes in codes], masks)
    assert len(np.unique(label_sets.to_dense(), axis=0)) == len(label_sets)
    assert label_sets.row_sums[0] == 0
