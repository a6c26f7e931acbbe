"""Compares fwplan's fine-tuning peak with traced steps, on random models and settings.

Needs torch, transformers, peft, accelerate and bitsandbytes, and no GPU. Exits 1 if a case is off
by more than 2%. With --rows it prints the cases as rows of tests/data/finetune_random.tsv.
"""

import argparse
import hashlib
import json
import random
import subprocess
import sys
import tempfile
from pathlib import Path
from statistics import mean
from typing import Any

Values = dict[str, Any]
TOLERANCE = 0.02
DENSE = ("llama", "mistral", "qwen2", "qwen3", "gemma", "gemma2", "gemma3_text", "phi3")
OTHER_DENSE = ("olmo2", "granite", "glm4", "cohere", "starcoder2", "smollm3")
EXPERTS = ("mixtral", "qwen2_moe", "qwen3_moe", "olmoe", "deepseek_v3")
FAMILIES = DENSE + OTHER_DENSE + EXPERTS
WINDOWED = ("mistral", "gemma2", "gemma3_text", "phi3", "starcoder2")


def draw_experts(family: str, config: Values, rng: random.Random) -> Values:
    experts, width = rng.choice((8, 16, 64)), rng.choice((512, 768, 1408))
    drawn: Values = {"num_experts_per_tok": rng.choice((2, 4, 8))}
    if family == "mixtral":
        return drawn | {"num_local_experts": 8}
    if family == "olmoe":
        return drawn | {"num_experts": experts, "intermediate_size": width}
    drawn["moe_intermediate_size"] = width
    if family != "deepseek_v3":
        return drawn | {"num_experts": experts}
    return drawn | {
        "n_routed_experts": experts,
        "n_group": 1,
        "topk_group": 1,
        "first_k_dense_replace": 1,
        "q_lora_rank": rng.choice((None, 768)),
        "num_key_value_heads": config["num_attention_heads"],
    }


def draw_config(family: str, rng: random.Random) -> Values:
    """Few layers, which trace quickly and give each tensor more weight in the total."""
    heads, head_size = rng.choice((8, 16, 24, 32)), rng.choice((64, 128))
    hidden = heads * head_size
    config: Values = {
        "model_type": family,
        "num_hidden_layers": rng.randint(2, 5),
        "hidden_size": hidden,
        "intermediate_size": hidden * rng.choice((5, 7, 8, 11)) // 2,
        "num_attention_heads": heads,
        "num_key_value_heads": heads // rng.choice((1, 2, 4, 8)),
        "vocab_size": rng.choice((4096, 16000, 32000, 49152, 128256, 256000)),
        "tie_word_embeddings": rng.random() < 0.5,
        "pad_token_id": 0,
    }
    if family.startswith("gemma") or family in ("qwen3", "glm4"):
        config["head_dim"] = rng.choice((64, 128, 256))
    if family in WINDOWED:
        config["sliding_window"] = rng.choice((512, 1024, 4096))
    if family == "gemma3_text":
        config["sliding_window_pattern"] = rng.choice((2, 3))
    if rng.random() < 0.1:
        config["attention_dropout"] = 0.1
    return config | (draw_experts(family, config, rng) if family in EXPERTS else {})


def draw_targets(family: str, rng: random.Random) -> str:
    attention = {"phi3": ["qkv_proj"], "deepseek_v3": ["kv_a_proj_with_mqa", "kv_b_proj"]}
    mlp = {"starcoder2": ["c_fc", "c_proj"]}
    mlp |= dict.fromkeys(("phi3", "glm4"), ["gate_up_proj", "down_proj"])
    mlp |= dict.fromkeys(EXPERTS, [])
    names = [*attention.get(family, ["q_proj", "k_proj", "v_proj"]), "o_proj"]
    names += mlp.get(family, ["gate_proj", "up_proj", "down_proj"])
    some = ",".join(rng.sample(names, rng.randint(1, len(names))))
    return rng.choice(("all-linear", some)) if family in FAMILIES else "all-linear"


def draw_settings(family: str, rng: random.Random) -> Values:
    precisions = ("bf16", "bf16", "bf16-autocast", "bf16-mixed", "fp16", "fp16-mixed", "fp32")
    batch, precision = rng.choice((1, 1, 2, 3, 4, 8)), rng.choice(precisions)
    kernels = ("sdpa", "sdpa", "eager") + (() if precision == "fp32" else ("flash",))
    settings: Values = {
        "method": rng.choice(("full", "lora", "lora")),
        "seq_len": rng.choice((128, 256, 512, 1000, 2048, 3000, 4096, 8192)),
        "micro_batch": batch,
        "global_batch": batch * rng.choice((1, 1, 4)),
        "checkpointing": rng.choice(("on", "off")),
        "precision": precision,
        "attention": rng.choice(kernels),
        "optimizer": rng.choice(("adamw", "adamw-foreach", "adamw-8bit", "adafactor", "sgd")),
        "loss": rng.choice(("plain", "plain", "chunked")),
    }
    if settings["method"] == "full":
        return settings
    bits = rng.choice(("none", "none", "none", "4bit", "4bit", "8bit"))
    return settings | {
        "quantization": bits,
        "upcast": "off" if bits == "none" else rng.choice(("on", "off")),
        "lora_rank": rng.choice((4, 8, 16, 64, 128)),
        "lora_targets": draw_targets(family, rng),
        "lora_dropout": rng.choice((0.0, 0.05)),
    }


def traced_peaks(config: Values, settings: Values, cache: Path) -> dict[str, int]:
    key = json.dumps([config, settings], sort_keys=True)
    kept = cache / (hashlib.sha256(key.encode()).hexdigest()[:24] + ".json")
    if not kept.exists():
        from finetune_trace import Settings, trace  # Takes seconds, which a full cache is spared.

        kept.write_text(json.dumps(trace(config, Settings(**settings))))
    return json.loads(kept.read_text())


def flags_of(settings: Values) -> list[str]:
    flags = ["--task", "finetune", "--device", "h100-sxm"]
    for name, value in settings.items():
        flags += ["--" + name.replace("_", "-"), str(value)]
    return flags


def planned(program: Path, config: Values, settings: Values, folder: Path) -> Values:
    path = folder / "config.json"
    path.write_text(json.dumps(config))
    command = [str(program), str(path), *flags_of(settings), "--json"]
    done = subprocess.run(command, capture_output=True, text=True)
    if done.returncode:
        sys.exit(f"{json.dumps(config)} {' '.join(command[2:])}\n{done.stderr}")
    return json.loads(done.stdout)["finetune"]["memory"]


def compare(options: argparse.Namespace, folder: Path) -> list[float]:
    errors = []
    for number in range(options.cases):
        rng = random.Random(f"{options.seed}/{number}")
        family = rng.choice(options.families)
        config, settings = draw_config(family, rng), draw_settings(family, rng)
        peaks = traced_peaks(config, settings, options.cache or folder)
        phase = max(peaks, key=peaks.__getitem__)
        case = f"{json.dumps(config)}\t{' '.join(flags_of(settings))}"
        if options.rows:
            print(f"{case}\tfinetune.memory.peak_bytes={peaks[phase]}", flush=True)
            continue
        ours = planned(options.program, config, settings, folder)
        errors.append(ours["peak_bytes"] / peaks[phase] - 1)
        if abs(errors[-1]) > options.show:
            print(f"{number}: {errors[-1]:+.2%} in {ours['peak_phase']}, traced {peaks}\n  {case}")
    return [abs(error) for error in errors]


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--program", type=Path, default=Path("build/fwplan"))
    parser.add_argument("--cases", type=int, default=100)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--families", nargs="+", default=FAMILIES, metavar="MODEL_TYPE")
    parser.add_argument("--cache", type=Path, help="a folder that keeps the traces' results")
    parser.add_argument("--show", type=float, default=TOLERANCE, help="print errors above this")
    parser.add_argument("--rows", action="store_true")
    options = parser.parse_args()
    if options.cache:
        options.cache.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory() as folder:
        errors = compare(options, Path(folder))
    held = sum(error <= TOLERANCE for error in errors)
    if errors:
        print(f"{held} of {len(errors)} hold; mean {mean(errors):.2%}, worst {max(errors):.2%}")
    return int(held < len(errors))


if __name__ == "__main__":
    sys.exit(main())
