import pytest

from acl.cli import main, timing


@pytest.fixture(autouse=True)
def brief_timing(monkeypatch):
    monkeypatch.setattr(timing, "_ROUNDS", 1)
    monkeypatch.setattr(timing, "_TURN_SECONDS", 0)
    monkeypatch.setattr(timing, "_MOST_NAPS", 0)


@pytest.fixture
def command_line(tmp_path, monkeypatch, capsys):
    """Runs a line in an empty folder, checks its exit status, and returns what it printed."""
    monkeypatch.chdir(tmp_path)

    def run(line, status=0):
        returned, printed = main(line.split()), capsys.readouterr()
        assert returned == status, printed.err
        return printed

    return run
