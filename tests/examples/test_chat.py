import io
import re
import runpy
import sys
from pathlib import Path

import pytest
from support.decoders import CONTEXT, ByHand, decoder, write_chat_folder

import acl

pytest.importorskip("jinja2")
pytest.importorskip("tokenizers")

SCRIPT = Path(__file__).parents[2] / "examples" / "chat.py"


@pytest.fixture
def chat(monkeypatch):
    def run(folder, typed):
        monkeypatch.setattr(sys, "argv", [str(SCRIPT), str(folder), "--max-new-tokens=5", "--temperature=0"])
        monkeypatch.setattr(sys, "stdin", io.StringIO(typed))
        runpy.run_path(str(SCRIPT), run_name="__main__")

    return run


def likeliest_after(prompt):
    by_hand, text = ByHand(acl.load(decoder("fused"))), [*prompt]
    for _ in range(5):
        text.append(int(by_hand.logits([text[by_hand.length :]])[0, -1].argmax()))
    return text[len(prompt) :]


def answers_in(output):
    return [[*map(int, re.findall(r"\d+", line))] for line in output.splitlines() if line.startswith("> w")]


def test_each_answer_follows_the_whole_conversation(chat, tmp_path, capsys):
    chat(write_chat_folder(tmp_path / "model", stop=[]), "w10 w11\nw12\n")
    first = likeliest_after(opening := [1, 2, 10, 11, 3])
    output = capsys.readouterr().out
    assert answers_in(output) == [first, likeliest_after([*opening, *first, 2, 12, 3])]
    assert len(re.findall(r"\[5 tokens, .* \d+ tokens/s\]", output)) == 2


def test_an_answer_ends_at_the_models_stop(chat, tmp_path, capsys):
    tokens = likeliest_after([1, 2, 10, 11, 3])
    chat(write_chat_folder(tmp_path / "model", stop=tokens[-1]), "w10 w11\n")
    assert answers_in(capsys.readouterr().out) == [tokens[: tokens.index(tokens[-1])]]


def test_missing_files_and_a_full_context_are_named(chat, tmp_path, capsys):
    with pytest.raises(SystemExit, match="2"):
        chat(tmp_path, "")
    assert "lacks model.onnx" in capsys.readouterr().err
    with pytest.raises(SystemExit, match="1"):
        chat(write_chat_folder(tmp_path / "model"), "w10 " * CONTEXT)
    assert f"context holds {CONTEXT}" in capsys.readouterr().err
