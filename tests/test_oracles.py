"""In CI, a test whose oracle is missing fails."""

import pytest
from support.processes import run_python


@pytest.mark.parametrize(
    ("ci", "without", "outcome"),
    [("true", "torch", "Failed"), ("true", "torch,absent", "Skipped"), ("", "", "Skipped")],
)
def test_a_missing_oracle(ci, without, outcome):
    code = """
        import conftest, pytest
        assert pytest.importorskip("json").loads("1") == 1
        try:
            pytest.importorskip("absent.part")
        except BaseException as error:
            print(type(error).__name__)
    """
    assert run_python(code, CI=ci, ACL_TEST_WITHOUT=without) == outcome
