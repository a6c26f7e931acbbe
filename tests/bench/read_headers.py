"""Time `fwplan model` on large checkpoints against the safetensors and gguf packages, in one run.

    python read_headers.py build/fwplan

fwplan is timed as a whole process, and the packages within this one, after their import. Fails if
a count differs, if fwplan is the slower, or if ten times the tensors cost it over twelve times
the time or memory. The files are sparse; peak memory comes from GNU time.
"""

import json
import math
import struct
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

import gguf  # type: ignore[import-not-found]
import numpy
from safetensors import safe_open  # type: ignore[import-not-found]

TURNS = 5
MOST_GROWTH = 12
SHARDS, LAYERS, HIDDEN, WIDTH = 160, 60, 1024, 256
TOKENS = 250_000

Shapes = dict[str, tuple[int, ...]]


def expert_shapes(tensors: int) -> Shapes:
    """As a large mixture of experts has them."""
    matrices = {"gate": (WIDTH, HIDDEN), "up": (WIDTH, HIDDEN), "down": (HIDDEN, WIDTH)}
    return {
        f"model.layers.{layer}.mlp.experts.{expert}.{name}_proj.weight": shape
        for layer in range(LAYERS)
        for expert in range(tensors // LAYERS // len(matrices))
        for name, shape in matrices.items()
    }


def distinct_shapes(tensors: int) -> Shapes:
    """The worst case, in which no tensors are alike by name."""
    return {
        f"model.layers.{layer}.mlp.part_{part}.weight": (WIDTH, WIDTH)
        for layer in range(LAYERS)
        for part in range(tensors // LAYERS)
    }


def write_shard(path: Path, shapes: Shapes) -> None:
    header, offset = {}, 0
    for name, shape in shapes.items():
        end = offset + 2 * math.prod(shape)
        header[name] = {"dtype": "BF16", "shape": shape, "data_offsets": (offset, end)}
        offset = end
    text = json.dumps(header, separators=(",", ":")).encode()
    with path.open("wb") as file:
        file.write(struct.pack("<Q", len(text)) + text)
        file.truncate(file.tell() + offset)


def write_checkpoint(folder: Path, shapes: Shapes) -> Path:
    folder.mkdir()
    names, places = list(shapes), {}
    for shard in range(SHARDS):
        file = f"model-{shard + 1:05}-of-{SHARDS:05}.safetensors"
        held = names[shard * len(names) // SHARDS : (shard + 1) * len(names) // SHARDS]
        write_shard(folder / file, {name: shapes[name] for name in held})
        places.update(dict.fromkeys(held, file))
    index = json.dumps({"metadata": {}, "weight_map": places}, indent=2)
    (folder / "model.safetensors.index.json").write_text(index)
    return folder


def write_gguf(path: Path) -> Path:
    writer = gguf.GGUFWriter(path, "llama")
    writer.add_token_list([f"token{i}" for i in range(TOKENS)])
    writer.add_token_scores([0.0] * TOKENS)
    writer.add_token_types([1] * TOKENS)
    writer.add_block_count(LAYERS)
    writer.add_head_count(4)
    writer.add_tensor("token_embd.weight", numpy.zeros((TOKENS, 32), numpy.float16))
    for layer in range(LAYERS):
        for name in ("attn_q", "attn_k", "attn_v", "attn_output", "ffn_up", "ffn_down"):
            writer.add_tensor(f"blk.{layer}.{name}.weight", numpy.zeros((32, 32), numpy.float16))
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()
    return path


def by_safetensors(folder: Path) -> int:
    index = json.loads((folder / "model.safetensors.index.json").read_text())
    parameters = 0
    for shard in set(index["weight_map"].values()):
        with safe_open(folder / shard, "numpy") as file:
            parameters += sum(math.prod(file.get_slice(name).get_shape()) for name in file.keys())
    return parameters


def by_gguf(path: Path) -> int:
    return sum(int(tensor.n_elements) for tensor in gguf.GGUFReader(path).tensors)


def by_fwplan(path: Path) -> int:
    done = subprocess.run([sys.argv[1], "model", path, "--json"], capture_output=True, check=True)
    return int(json.loads(done.stdout)["model"]["parameters"])


def peak_mib(path: Path) -> float:
    command = ["time", "-f", "%M", sys.argv[1], "model", str(path)]
    return int(subprocess.run(command, capture_output=True, check=True).stderr.split()[-1]) / 1024


def best_of(read: Callable[[], int], turns: int) -> tuple[float, int]:
    seconds, parameters = math.inf, 0
    for _ in range(turns):
        start = time.perf_counter()
        parameters = read()
        seconds = min(seconds, time.perf_counter() - start)
    return seconds, parameters


def compare(label: str, path: Path, peer: Callable[[Path], int]) -> tuple[float, float, bool]:
    """Returns fwplan's seconds and MiB, and whether it was right and the faster."""
    ours, counted = best_of(partial(by_fwplan, path), TURNS)
    theirs, wanted = best_of(partial(peer, path), 1 if peer is by_gguf else TURNS)
    mib = peak_mib(path)
    print(f"{label:32}{ours * 1e3:8.1f} ms{mib:7.1f} MiB{theirs * 1e3:10.1f} ms", flush=True)
    return ours, mib, counted == wanted and ours < theirs


def main() -> int:
    print(f"{'':32}{'fwplan':>11}{'peak':>11}{'package':>13}")
    with tempfile.TemporaryDirectory() as name:
        root = Path(name)
        holds = compare(f"GGUF, {TOKENS:,} tokens", write_gguf(root / "a.gguf"), by_gguf)[2]
        for kind, shapes, sizes in (
            ("experts", expert_shapes, (90_000, 900_000)),
            ("distinct", distinct_shapes, (9_000, 90_000)),
        ):
            small, large = (
                compare(
                    f"{size:,} tensors, {kind}",
                    write_checkpoint(root / f"{kind}-{size}", shapes(size)),
                    by_safetensors,
                )
                for size in sizes
            )
            slower, larger = large[0] / small[0], large[1] / small[1]
            print(f"  ten times the tensors: {slower:.1f} x the time, {larger:.1f} x the memory")
            holds &= small[2] and large[2] and max(slower, larger) <= MOST_GROWTH
    return 0 if holds else 1


if __name__ == "__main__":
    sys.exit(main())
