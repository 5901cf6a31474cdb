"""Makes the files that bench/language.py compares, all from one checkpoint of SmolLM2-135M-Instruct.

    python bench/language_models.py FOLDER

    FOLDER/smollm2-q4/          in 4 bits, by onnxruntime-genai's builder
    FOLDER/smollm2-q4_0.gguf    in 4 bits, by llama-quantize
    FOLDER/llama/               Debian's llama.cpp

What is there already is kept. It needs the `bench` extra, and a Debian host.
"""

import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np

CHECKPOINT = "HuggingFaceTB/SmolLM2-135M-Instruct"
ONNX, GGUF, LLAMA = "smollm2-q4", "smollm2-q4_0.gguf", "llama"
FETCH_LLAMA = Path(__file__).resolve().parents[1] / "tools" / "fetch-llama"


def checkpoint() -> Path:
    from huggingface_hub import snapshot_download

    return Path(snapshot_download(CHECKPOINT, allow_patterns=["*.json", "model.safetensors"]))


def build_onnx(target: Path, scratch: Path) -> None:
    options = "-i", checkpoint(), "-o", target, "-c", scratch, "-p", "int4", "-e", "cpu"
    builder = sys.executable, "-m", "onnxruntime_genai.models.builder"
    subprocess.run([*builder, *options, "--extra_options", "hf_token=false"], check=True)


def write_float_gguf(source: Path, target: Path) -> None:
    import gguf
    from safetensors.torch import load_file

    config, tokenizer = (
        json.loads((source / name).read_bytes()) for name in ("config.json", "tokenizer.json")
    )
    depth = config["hidden_size"] // config["num_attention_heads"]
    writer = gguf.GGUFWriter(target, "llama")
    for add, key in (
        (writer.add_block_count, "num_hidden_layers"),
        (writer.add_context_length, "max_position_embeddings"),
        (writer.add_embedding_length, "hidden_size"),
        (writer.add_feed_forward_length, "intermediate_size"),
        (writer.add_head_count, "num_attention_heads"),
        (writer.add_head_count_kv, "num_key_value_heads"),
        (writer.add_rope_freq_base, "rope_theta"),
        (writer.add_layer_norm_rms_eps, "rms_norm_eps"),
        (writer.add_bos_token_id, "bos_token_id"),
        (writer.add_eos_token_id, "eos_token_id"),
    ):
        add(config[key])
    writer.add_rope_dimension_count(depth)

    words = sorted(tokenizer["model"]["vocab"].items(), key=lambda entry: entry[1])
    controls = {token["content"] for token in tokenizer["added_tokens"] if token["special"]}
    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre("smollm")
    writer.add_token_list([word for word, _ in words])
    writer.add_token_types([gguf.TokenType["CONTROL" if word in controls else "NORMAL"] for word, _ in words])
    writer.add_token_merges([" ".join(np.atleast_1d(merge)) for merge in tokenizer["model"]["merges"]])

    names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.LLAMA, config["num_hidden_layers"])
    # llama.cpp rotates neighbouring elements of a head, where the checkpoint pairs its two halves.
    neighbours = np.arange(depth).reshape(2, -1).T.reshape(-1)
    for name, tensor in load_file(source / "model.safetensors").items():
        weights = tensor.float().numpy()
        if ".q_proj." in name or ".k_proj." in name:
            weights = weights.reshape(-1, depth, weights.shape[1])[:, neighbours].reshape(weights.shape)
        writer.add_tensor(names.get_name(name, try_suffixes=[".weight"]), weights)
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()


def main() -> None:
    if len(sys.argv) != 2 or sys.argv[1].startswith("-"):
        sys.exit(__doc__)
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"
    folder = Path(sys.argv[1])
    with tempfile.TemporaryDirectory() as scratch:
        if not (folder / ONNX / "genai_config.json").exists():
            build_onnx(folder / ONNX, Path(scratch, "cache"))
        if not (folder / LLAMA / "run").exists():
            subprocess.run([FETCH_LLAMA, folder / LLAMA], check=True)
        if not (folder / GGUF).exists():
            write_float_gguf(checkpoint(), floats := Path(scratch, "floats.gguf"))
            subprocess.run(
                [folder / LLAMA / "run", "llama-quantize", floats, folder / GGUF, "Q4_0"], check=True
            )


if __name__ == "__main__":
    main()
