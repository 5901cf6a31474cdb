"""SmolLM2-135M in 4 bits on emulated Arm cores: its text, and its instructions beside llama.cpp's.

    python bench/arm/tokens.py FOLDER      FOLDER is what bench/language_models.py wrote

The text must be that of this machine. Counts are for one thread, and acl's include Python and the choice of
each token. The exit status is 1 if the text differs or llama.cpp takes fewer instructions for a token.
"""

import argparse
import json
import re
import sys
import tempfile
from pathlib import Path

from emulator import HERE, output_of, run_guest
from instructions import build_plugin
from tokenizers import Tokenizer

import acl

sys.path.append(str(HERE.parent))
from language_models import FETCH_LLAMA, GGUF, LLAMA, ONNX

CPUS = "cortex-a72", "neoverse-n1", "sve128", "sve256"
PROMPT = "<|im_start|>user\nWhat is the capital of France?<|im_end|>\n<|im_start|>assistant\n"
NEW_TOKENS = 8


def counts_in(text: str, word: str) -> list[int]:
    return [*map(int, re.findall(rf"^{word} (\d+)", text, re.MULTILINE))]


def llama_counts(folder: Path, prompt: int, **variables: str) -> tuple[float, float]:
    """For a token of the prompt, and a new one. A second repetition adds only what is to be counted."""
    bench = folder / f"{LLAMA}-arm64" / "run", "llama-bench", "-m", folder / GGUF, "-t", "1", "--no-warmup"

    def added(*job: str) -> int:
        once, twice = (counts_in(output_of(*bench, *job, "-r", n, **variables), "at exit")[-1] for n in "12")
        return twice - once

    return added("-p", str(prompt), "-n", "0") / prompt, added("-p", "0", "-n", str(NEW_TOKENS)) / NEW_TOKENS


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("folder", type=lambda name: Path(name).resolve())
    parser.add_argument("--cpus", nargs="+", default=CPUS, help="as tools/test-emulated names them")
    parser.add_argument("--wheel", type=Path, help="an aarch64 wheel; by default this tree is built")
    options = parser.parse_args()
    folder, model = options.folder, options.folder / ONNX / "model.onnx"
    if not (model.exists() and (folder / GGUF).exists()):
        parser.error(f"the models are missing; run python bench/language_models.py {folder}")
    if not (folder / f"{LLAMA}-arm64" / "run").exists():
        output_of(FETCH_LLAMA, folder / f"{LLAMA}-arm64", "arm64")
    tokenizer = Tokenizer.from_file(str(folder / ONNX / "tokenizer.json"))
    prompt = tokenizer.encode(PROMPT).ids
    expected = [*acl.generate(acl.load(model), prompt, max_new_tokens=NEW_TOKENS)]
    print(f"Millions of instructions for a token, as acl / llama.cpp; the prompt has {len(prompt)} tokens")
    misses = 0
    with tempfile.TemporaryDirectory() as scratch:
        plugin = str(build_plugin(scratch))
        for cpu in options.cpus:
            job = "generate", model, json.dumps(prompt), str(NEW_TOKENS)
            text = run_guest(options.wheel, *job, cpu=cpu, QEMU_PLUGIN=plugin)
            tokens, qemu_cpu = json.loads(re.search(r"^\[.*", text, re.MULTILINE)[0])
            _, for_prompt, for_rest = counts_in(text, "instructions")
            ours = for_prompt / len(prompt), for_rest / (NEW_TOKENS - 1)
            # Debian's build for Armv8.6 signs its return addresses.
            qemu_cpu = qemu_cpu.replace("pauth=off", "pauth-impdef=on")
            theirs = llama_counts(folder, len(prompt), QEMU_PLUGIN=plugin, QEMU_CPU=qemu_cpu)
            is_miss = tokens != expected or any(a > b for a, b in zip(ours, theirs, strict=True))
            cells = [f"{a / 1e6:5.1f} / {b / 1e6:5.1f}" for a, b in zip(ours, theirs, strict=True)]
            words = f"{'same' if tokens == expected else 'another'} text {tokenizer.decode(tokens)!r}"
            print(f"{cpu:<12} prompt {cells[0]}  decoding {cells[1]}  {words}", "MISS" * is_miss, flush=True)
            misses += is_miss
    return 1 if misses else 0


if __name__ == "__main__":
    sys.exit(main())
