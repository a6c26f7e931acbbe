"""Finds the least memory in which fine-tuning runs, with the waste of PyTorch's CUDA allocator.

Steps of presets are traced on fake tensors, and their allocations are replayed by its rules. Needs
what finetune.py needs. It prints the rows of tests/data/finetune_slack.tsv.
"""

import argparse
import configparser
import gc
import json
import random
import subprocess
import weakref
from contextlib import suppress
from pathlib import Path

import torch
from caching_allocator import least_bytes
from finetune import Values, flags_of
from finetune_cuda import StorageMeter, cuda_behaviour
from finetune_trace import Loop, Settings, build, materialise
from torch._subclasses.fake_tensor import FakeTensorMode

ROOT = Path(__file__).resolve().parents[2]
GIB = 2**30
UNEVEN_STEPS = 10
MODELS = """llama-3.2-1b llama-3.2-3b llama-3.1-8b llama-2-7b mistral-7b qwen2.5-0.5b qwen2.5-1.5b
qwen2.5-7b qwen3-1.7b qwen3-4b gemma-2-2b gemma-3-1b phi-4-mini smollm2-135m""".split()


class Recorder(StorageMeter):
    """Keeps the events that caching_allocator.py replays."""

    def __init__(self) -> None:
        super().__init__()
        self.events: list[int] = []
        self.allocations = 0

    def note(self, storage: torch.UntypedStorage, size: int) -> None:
        super().note(storage, size)
        if size:
            self.allocations += 1
            self.events.append(size)
            weakref.finalize(storage, self.events.append, -self.allocations)


def config_of(model: str) -> Values:
    """Of a preset's name, and any --set after it."""
    name, *changes = model.split(" --set ")
    preset = configparser.ConfigParser()
    preset.read(ROOT / f"share/models/{name}.ini")
    config: Values = {}
    for key, value in [*preset["config"].items(), *(each.split("=") for each in changes)]:
        section, _, field = key.rpartition(".")
        table = config.setdefault(section, {}) if section else config
        table[field] = value
        with suppress(ValueError):
            table[field] = json.loads(value)
    return config


def draw_settings(rng: random.Random) -> Values:
    method = rng.choice(("full", "lora", "lora", "qlora"))
    batch = rng.choice((1, 2, 4, 8))
    settings: Values = {
        "method": "full" if method == "full" else "lora",
        "seq_len": rng.choice((512, 1024, 2048, 3000, 4096, 8192)),
        "micro_batch": batch,
        "global_batch": batch * rng.choice((1, 2)),
        "checkpointing": rng.choice(("on", "on", "off")),
        "precision": rng.choice(("bf16", "bf16-autocast")),
        "attention": rng.choice(("sdpa", "sdpa", "flash", "eager")),
        "loss": rng.choice(("plain", "plain", "plain", "chunked")),
    }
    if method == "qlora":
        settings |= {"quantization": "4bit", "upcast": rng.choice(("on", "off"))}
    return settings


def draw_job(program: Path, rng: random.Random) -> tuple[str, Values]:
    """One that would fill a card. Few layers trace quickly."""
    while True:
        model = f"{rng.choice(MODELS)} --set num_hidden_layers={rng.choice((6, 8, 12))}"
        settings = draw_settings(rng)
        words = [str(program), *model.split(), *flags_of(settings), "--json"]
        done = subprocess.run(words, capture_output=True)
        if done.stdout and 8 < json.loads(done.stdout)["finetune"]["required_bytes"] / GIB < 80:
            return model, settings


def events_of(model: str, s: Settings, lengths: list[int]) -> list[int]:
    network = build(config_of(model), s)
    gc.disable()
    with cuda_behaviour(), FakeTensorMode(allow_non_fake_inputs=True), Recorder() as recorder:
        materialise(network)
        loop = Loop(network, s)
        for number, length in enumerate(lengths, 1):
            loop.backward(loop.forward(torch.zeros(s.micro_batch, length, dtype=torch.long)))
            if number % s.passes == 0:
                loop.update()
        events = list(recorder.events)
    gc.enable()
    return events


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--program", type=Path, default=Path("build/fwplan"))
    parser.add_argument("--cases", type=int, default=24)
    parser.add_argument("--seed", type=int, default=1)
    given = parser.parse_args()
    for number in range(given.cases):
        rng = random.Random(f"{given.seed}/{number}")
        model, settings = draw_job(given.program, rng)
        s = Settings(**settings)
        uneven = [round(s.seq_len * rng.uniform(0.3, 1)) for _ in range(UNEVEN_STEPS)]
        for lengths in ([], uneven):
            events = events_of(model, s, lengths + [s.seq_len] * 2 * s.passes)
            flags = flags_of(settings | {"mean_length": s.seq_len // 2} if lengths else settings)
            figure = f"finetune.memory.reserved_bytes={least_bytes(events, GIB // 8)}"
            print(" ".join([model, *flags]), figure, sep="\t", flush=True)


if __name__ == "__main__":
    main()
