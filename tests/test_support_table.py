"""The manual's support table is the registry's."""

import runpy
from pathlib import Path

from acl.core import registry

TOOL = runpy.run_path(str(Path(__file__).parent.parent / "tools" / "support_table.py"))


def test_the_table_is_current():
    assert TOOL["MANUAL"].read_text() == TOOL["current_manual"](), "run: python tools/support_table.py"


def test_each_vector_row_exists_on_every_instruction_set_of_this_build():
    rows = registry.compiled_rows()
    listed = {(row.op, row.dtype) for row in rows if row.simd == "neon" and TOOL["is_everywhere"](row)}
    for simd in {row.simd for row in rows if not row.is_streaming} - {"generic"}:
        assert listed <= {(row.op, row.dtype) for row in rows if row.simd == simd}, simd
