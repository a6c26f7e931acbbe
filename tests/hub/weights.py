"""Writes a small Llama in 16 bits as sparse files: weights.py shards|gguf FOLDER."""

import json
import math
import struct
import sys
from pathlib import Path

LAYERS, HIDDEN, INNER, HEADS, VOCABULARY = 3, 512, 1024, 4, 32000

# The name in transformers, the name in GGUF, and the shape.
Tensor = tuple[str, str, list[int]]
OUTER: list[Tensor] = [
    ("model.embed_tokens", "token_embd", [VOCABULARY, HIDDEN]),
    ("model.norm", "output_norm", [HIDDEN]),
    ("lm_head", "output", [VOCABULARY, HIDDEN]),
]
LAYER: list[Tensor] = [
    *((f"self_attn.{each}_proj", f"attn_{each}", [HIDDEN, HIDDEN]) for each in "qkv"),
    ("self_attn.o_proj", "attn_output", [HIDDEN, HIDDEN]),
    ("mlp.gate_proj", "ffn_gate", [INNER, HIDDEN]),
    ("mlp.up_proj", "ffn_up", [INNER, HIDDEN]),
    ("mlp.down_proj", "ffn_down", [HIDDEN, INNER]),
    ("input_layernorm", "attn_norm", [HIDDEN]),
    ("post_attention_layernorm", "ffn_norm", [HIDDEN]),
]
TENSORS = OUTER + [
    (f"model.layers.{layer}.{name}", f"blk.{layer}.{short}", shape)
    for layer in range(LAYERS)
    for name, short, shape in LAYER
]


def write_sparse(path: Path, header: bytes, data_bytes: int) -> None:
    with path.open("wb") as file:
        file.write(header)
        file.truncate(len(header) + data_bytes)


def write_shards(folder: Path) -> None:
    places = {}
    for shard in range(3):
        file = f"model-{shard + 1:05}-of-00003.safetensors"
        header, end = {}, 0
        for name, _, shape in TENSORS[shard::3]:
            start, end = end, end + 2 * math.prod(shape)
            header[f"{name}.weight"] = {
                "dtype": "F16",
                "shape": shape,
                "data_offsets": [start, end],
            }
            places[f"{name}.weight"] = file
        write_sparse(folder / file, counted(json.dumps(header)), end)
    (folder / "model.safetensors.index.json").write_text(json.dumps({"weight_map": places}))


def counted(text: str) -> bytes:
    return struct.pack("<Q", len(text)) + text.encode()


def write_gguf(folder: Path) -> None:
    f16, uint32, string, array = 1, 4, 8, 9
    sizes = {
        "block_count": LAYERS,
        "embedding_length": HIDDEN,
        "feed_forward_length": INNER,
        "attention.head_count": HEADS,
    }
    # Long tokens put the table of tensors past the first two ranges.
    tokens = struct.pack("<IIQ", array, string, VOCABULARY) + counted("t" * 30) * VOCABULARY
    keys = [
        counted("general.architecture") + struct.pack("<I", string) + counted("llama"),
        *(counted(f"llama.{key}") + struct.pack("<II", uint32, n) for key, n in sizes.items()),
        counted("tokenizer.ggml.tokens") + tokens,
    ]
    header = b"GGUF" + struct.pack("<IQQ", 3, len(TENSORS), len(keys)) + b"".join(keys)
    end = 0
    for _, name, shape in TENSORS:
        header += counted(f"{name}.weight")
        header += struct.pack(f"<I{len(shape)}QIQ", len(shape), *reversed(shape), f16, end)
        end += 2 * math.prod(shape)
    write_sparse(folder / "tiny-F16.gguf", header + bytes(-len(header) % 32), end)


if __name__ == "__main__":
    {"shards": write_shards, "gguf": write_gguf}[sys.argv[1]](Path(sys.argv[2]))
