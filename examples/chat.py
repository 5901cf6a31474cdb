"""Chat with a language model in 4 bits. End with Ctrl-D; Ctrl-C cuts an answer short.

pip install "acl-kernels[examples,convert]"
python -m onnxruntime_genai.models.builder -m HuggingFaceTB/SmolLM2-135M-Instruct -o smollm2 \\
    -p int4 -e cpu --extra_options hf_token=false
python examples/chat.py smollm2
"""

import argparse
import contextlib
import json
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
from jinja2.sandbox import ImmutableSandboxedEnvironment
from tokenizers import Tokenizer
from tokenizers.decoders import DecodeStream

import acl

FILES = "model.onnx", "genai_config.json", "tokenizer.json", "tokenizer_config.json", "chat_template.jinja"


class Chat:
    def __init__(self, folder: Path, **sampling: Any) -> None:
        network, config, tokenizer, tokenizer_config, template = (folder / name for name in FILES)
        self.network, self.tokenizer = acl.load(network), Tokenizer.from_file(str(tokenizer))
        self.stops = np.ravel(json.loads(config.read_bytes())["model"]["eos_token_id"])
        # Templates name special tokens, such as `bos_token`, that the tokenizer's settings spell.
        self.template = ImmutableSandboxedEnvironment(trim_blocks=True, lstrip_blocks=True).from_string(
            template.read_text("utf-8"), json.loads(tokenizer_config.read_bytes())
        )
        self.sampling = sampling
        self.messages: list[dict[str, str]] = []

    def answer(self, question: str) -> Iterator[str]:
        """A piece of text for each token. One that ends within a character gives an empty piece."""
        asked, answer = {"role": "user", "content": question}, {"role": "assistant", "content": ""}
        text = self.template.render(messages=[*self.messages, asked], add_generation_prompt=True)
        prompt = self.tokenizer.encode(text, add_special_tokens=False).ids
        tokens = acl.generate(self.network, prompt, stop=self.stops, **self.sampling)
        self.messages += [asked, answer]
        decoder = DecodeStream(skip_special_tokens=True)
        for token in tokens:
            piece = decoder.step(self.tokenizer, token) or ""
            answer["content"] += piece
            yield piece


def show(pieces: Iterator[str]) -> None:
    begin, times = time.perf_counter(), []
    with contextlib.suppress(KeyboardInterrupt):
        for piece in pieces:
            times.append(time.perf_counter() - begin)
            print(piece, end="", flush=True)
    print()
    if len(times) > 1:
        rate = (len(times) - 1) / (times[-1] - times[0])
        print(f"[{len(times)} tokens, the first after {times[0]:.2f} s, then {rate:.0f} tokens/s]")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("folder", type=Path, help="what onnxruntime-genai's builder wrote")
    parser.add_argument("--max-new-tokens", type=int, default=512)
    parser.add_argument("--temperature", type=float, default=0.2, help="0 always takes the likeliest token")
    parser.add_argument("--top-p", type=float, default=0.9)
    parser.add_argument("--seed", type=int)
    sampling = vars(parser.parse_args())
    folder = sampling.pop("folder")
    if missing := [name for name in FILES if not (folder / name).exists()]:
        parser.error(f"{folder} lacks {', '.join(missing)}; --help says how to make such a folder")
    try:
        chat = Chat(folder, **sampling)
        while True:
            show(chat.answer(input("> ")))
    except (EOFError, KeyboardInterrupt):
        print()
    except ValueError as error:
        parser.exit(1, f"\n{error}\n")


if __name__ == "__main__":
    main()
