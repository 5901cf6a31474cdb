"""What the tests share.

Every registry row needs an oracle: a test in `tests/kernels/test_*.py` decorated with `covers`.

    from support import LENGTHS, assert_ulp, covers, dtype_of, guarded, sample

    @covers("floor", "ceil")                  # or patterns such as "cast_to_*"; also dtypes= and where=
    def test_rounding(row):                   # once for each row of those ops that this CPU can run
        for length in LENGTHS:
            x = guarded(sample(length, dtype_of(row)))
            assert_ulp(getattr(acl, row.op)(x), getattr(np, row.op)(x.astype(np.float64)), 0)

The test runs with that row preferred, and fails unless a kernel was configured with it. A new row of
a covered op is tested with no new code, and `tests/kernels/test_every_row.py` fails for any other.

Fixtures, from `conftest.py`:
    isa        runs the test under each instruction set of this CPU, and is its name
    rng        a NumPy generator, seeded by the test's name
    strided    runs the test for each of `STRIDES`; `strided(x)` is x with other strides

Environment:
    ACL_TEST_EMULATED=1              fewer generated examples; sets `EMULATED`
    ACL_TEST_REQUIRE_ISAS=neon,sve   stop unless these can run; features such as `dot` count too
    ACL_TEST_EXAMPLES=5000           that many generated examples, and new ones on each run
    ACL_TEST_GUARDS=0                the pooled arena that users get, in place of `acl.runtime.guards`
    CI=true                          `pytest.importorskip` fails for a missing module,
    ACL_TEST_WITHOUT=torch,cv2       unless it is one of these

With guards, a kernel that leaves its scratch or an intermediate ends the process. Tests that start an
interpreter of their own run without them.
"""

import os

from support.arrays import LENGTHS, STRIDES, guarded, sample, special_values
from support.compare import assert_close, assert_identical, assert_ulp, ulp_error
from support.rows import covers, dtype_of
from support.splitting import Shredder, assert_same_on_any_threads

EMULATED = os.environ.get("ACL_TEST_EMULATED") == "1"

__all__ = [
    "EMULATED",
    "LENGTHS",
    "STRIDES",
    "Shredder",
    "assert_close",
    "assert_identical",
    "assert_same_on_any_threads",
    "assert_ulp",
    "covers",
    "dtype_of",
    "guarded",
    "sample",
    "special_values",
    "ulp_error",
]
