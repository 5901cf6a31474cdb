import numpy as np
from support import assert_close, assert_identical, assert_same_on_any_threads, covers, guarded, sample

import acl


def laid_out_for(row, matrix, edge="end"):
    if row.op == "gemv_by_rows":
        return guarded(matrix, edge)
    return guarded(matrix.swapaxes(-1, -2).copy(), edge).swapaxes(-1, -2)


@covers("gemv_by_*")
def test_few_rows_times_a_matrix(row):
    shapes = [(rows, 17 + 9 * rows, 16 + 5 * rows) for rows in range(1, row.tile_rows + 1)]
    for rows, depth, columns in [*shapes, (1, 1100, 19), (3, 27, 1030), (1, 16, 16), (1, 70, 3), (2, 67, 10)]:
        a, b = guarded(sample((rows, depth))), laid_out_for(row, sample((depth, columns), seed=1))
        out = guarded(np.full((rows, columns), np.nan, np.float32))
        assert_close(acl.matmul(a, b, out=out), a.astype(np.float64) @ b)


@covers("gemv_by_rows")
def test_the_address_of_the_matrix_changes_no_bit(row):
    a, b = sample((1, 9)), sample((9, 512), seed=1)
    expected = acl.matmul(a, b)
    assert_close(expected, a.astype(np.float64) @ b)
    for shift in 1, 2, 7:
        moved = np.concatenate([np.zeros(shift, b.dtype), b.ravel()])[shift:].reshape(b.shape)
        assert_identical(acl.matmul(a, moved), expected)


@covers("gemv_by_*")
def test_a_matrix_times_few_columns_in_a_batch(row):
    a = laid_out_for(row, sample((2, 1, 37, 41)), "start").swapaxes(-1, -2)
    b = sample((3, 37, 2), seed=1)
    assert_close(acl.matmul(a, b), a.astype(np.float64) @ b)
    assert_same_on_any_threads(lambda: acl.matmul(a, b))


@covers("small_gemm")
def test_batches_of_small_matrices(row):
    shapes = (5, 1, 1), (3, 3, 3), (6, 7, 9), (8, 8, 8), (13, 2, 17), (9, 3, 33)
    for rows, depth, columns in *shapes, (3, 5, 150), (7, 300, 21), (203, 6, 28), (100, 40, 7), (70, 4, 3):
        a, b = guarded(sample((2, 3, rows, depth))), guarded(sample((3, depth, columns), seed=1))
        a[0, 1, 2, -1], b[2, 0, -1] = np.nan, np.inf
        out = guarded(np.full((2, 3, rows, columns), np.nan, np.float32))
        with acl.profile() as profile:
            acl.matmul(a, b, out=out)
        assert row.name in profile.measurements[0].name
        assert_close(out, a.astype(np.float64) @ b)
        assert_identical(acl.matmul(a, b, out=np.empty_like(out, order="F")), out)
        assert_same_on_any_threads(lambda a=a, b=b: acl.matmul(a, b))
