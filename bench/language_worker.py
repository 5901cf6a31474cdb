"""One measurement of bench/language.py, in a process that imports only the library that it measures.

    python bench/language_worker.py LIBRARY FOLDER THREADS KIND PROMPT NEW

For the kinds "prompt" and "decode" it prints tokens a second, after a warm-up as llama-bench has.
For "start" it prints the last of the tokens.
"""

import json
import sys
import time
from collections.abc import Callable, Iterator

Generate = Callable[[list[int], int], Iterator[int]]


def with_acl(folder: str, threads: int) -> Generate:
    import acl

    network = acl.load(f"{folder}/model.onnx", num_threads=threads)
    return lambda prompt, count: acl.generate(network, prompt, max_new_tokens=count)


def with_genai(folder: str, threads: int) -> Generate:
    import onnxruntime_genai as genai

    config = genai.Config(folder)
    config.overlay(json.dumps({"model": {"decoder": {"session_options": {"intra_op_num_threads": threads}}}}))
    model = genai.Model(config)

    def generate(prompt: list[int], count: int) -> Iterator[int]:
        options = genai.GeneratorParams(model)
        # Its cache is allocated at the greatest length, and the least keeps it from stopping early.
        options.set_search_options(max_length=len(prompt) + count, min_length=len(prompt) + count)
        generator = genai.Generator(model, options)
        generator.append_tokens(prompt)
        for _ in range(count):
            generator.generate_next_token()
            yield generator.get_next_tokens()[0]

    return generate


LIBRARIES = {"acl": with_acl, "onnxruntime-genai": with_genai}


def main() -> None:
    library, folder, threads, kind, length, count = sys.argv[1:]
    generate = LIBRARIES[library](folder, int(threads))
    prompt, new = [100 + 7919 * place % 40000 for place in range(int(length))], int(count)
    if kind == "start":
        print(list(generate(prompt, 1 + new))[-1], flush=True)
        return
    list(generate(prompt, 1) if kind == "prompt" else generate(prompt[:16], 2))
    begin, tokens = time.perf_counter(), generate(prompt, 1 + new)
    next(tokens)
    if kind == "decode":
        begin = time.perf_counter()
        assert len(list(tokens)) == new
    print((new or len(prompt)) / (time.perf_counter() - begin))


if __name__ == "__main__":
    main()
