#!/usr/bin/env python3
"""Print the tables of docs/accuracy.md: accuracy.py BUILD_DIRECTORY [--write]

The built program plans each row of tests/data, in the form that tests/support/score.h describes.
The errors of sources left out are those that tests/oracles/fit_software.py wrote to ranges.ini.
With --write, the tables also replace those of the page.
"""

import argparse
import configparser
import json
import os
import re
import shlex
import subprocess
import tempfile
from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from statistics import mean, median
from typing import Any

ROOT = Path(__file__).resolve().parents[2]
DATA = ROOT / "tests/data"
PAGE = ROOT / "docs/accuracy.md"

# A figure, what it is compared with, whether the formulas were written with that in view, and the
# files. An empty figure is the one above.
MEMORY = [
    ("parameters, adapters, KV cache", "transformers and PEFT", "yes", "presets random_configs"),
    ("fine-tuning: need", "**published GPU runs**", "yes", "finetune_runs/*"),
    ("fine-tuning: peak", "traces of published models", "yes", "finetune_traces"),
    ("", "traces of random models and settings", "no", "finetune_random"),
    (
        "",
        "traces of DDP, FSDP, Muon, Liger and other adapters",
        "yes",
        "finetune_ddp finetune_fsdp[12] finetune_hsdp finetune_no_sync finetune_offload "
        "finetune_muon finetune_liger finetune_in_backward finetune_saved_modules "
        "finetune_expert_adapters",
    ),
    ("", "traces of ring attention and Ulysses", "yes", "finetune_ring finetune_ulysses"),
    ("", "traces of ZeRO", "yes", "finetune_zero"),
    ("", "traces of ZeRO's offload and activation offload", "yes", "finetune_[za]*_offload"),
    ("", "traces of TRL's recipes, and of images", "yes", "trainer_*"),
    ("fine-tuning: reserved", "replays of PyTorch's allocator on traces", "no", "finetune_slack"),
    ("pre-training: peak", "**SimuMax's runs on 8 B200s**", "yes", "pretrain_runs"),
    ("", "traces of torchtitan", "yes", "pretrain_fsdp"),
    ("pre-training: static memory", "Megatron-Core's modules", "yes", "megatron_ranks"),
    ("pre-training: activations", "traces of Megatron-Core", "yes", "pretrain_megatron"),
    ("serving: capacity", "**logs of vLLM 0.10 and 0.19, and SGLang**", "yes", "serve_logs"),
    ("", "**logs of later vLLM, and TensorRT-LLM**", "4 of 6", "serve_logs_recent"),
    ("llama.cpp: weights, caches", "its own tools", "yes", "llama_cpp llama_cpp_places"),
    ("llama.cpp: compute buffers", "its own tools", "yes", "llama_cpp_compute"),
]

# What a trace had that its rows do not say, as a file of configuration.
LIGER_FOR_ALL = "constants/transformers.ini", "[default]\nchunked_loss = 1\n"
UNPADDED = "fwplan.ini", "[finetune]\nmean-length = 4096\n"
CONFIGURATION = {
    "finetune_traces": LIGER_FOR_ALL,
    "finetune_random": LIGER_FOR_ALL,
    "finetune_ulysses": ("fwplan.ini", "[finetune]\ncp-method = ulysses\n"),
    "trainer_recipes": UNPADDED,
    "trainer_images": UNPADDED,
}

# Under load a source's error is its median, since a queue that tips over is off by any factor.
TIMES = {
    "finetune": ("fine-tuning's speed", mean),
    "pretrain": ("pre-training's step", mean),
    "serve": ("serving's speed", mean),
    "load": ("latencies at a request rate", median),
}
HELD_BACK = "# Held back from the fit"
NOT_SCORED = ("# Too old to stand for today", "# Only the ratios of these runs count")


@dataclass(frozen=True)
class Case:
    errors: list[float]
    is_said_not_to_fit: bool


def figure_at(report: dict[str, Any], key: str) -> float:
    node: Any = report
    for name in key.split("."):
        node = node[int(name) if isinstance(node, list) else name]
    return float(node)


def relative_error(planned: float, wanted: float) -> float:
    return 0.0 if planned == wanted else abs(planned / wanted - 1)


def plan_row(program: Path, source: str, row: str) -> Case:
    *config, flags, figures = row.split("\t")
    with tempfile.TemporaryDirectory() as home:
        if source in CONFIGURATION:
            name, text = CONFIGURATION[source]
            Path(home, name).parent.mkdir(exist_ok=True)
            Path(home, name).write_text(text)
        if config:
            Path(home, "config.json").write_text(config[0])
        done = subprocess.run(
            [program, *(["config.json"] if config else []), *shlex.split(flags), "--json"],
            cwd=home,
            env={"HOME": home, "FWPLAN_SYSTEM_DIR": home, "HF_HUB_OFFLINE": "1"},
            capture_output=True,
            text=True,
        )
    if done.returncode:
        raise SystemExit(f"fwplan {flags}\n{done.stderr}")
    report = json.loads(done.stdout)
    pairs = [figure.split("=") for figure in figures.split()]
    errors = [relative_error(figure_at(report, key), float(wanted)) for key, wanted in pairs]
    task = report[pairs[0][0].split(".")[0]]
    return Case(errors, task.get("verdict") == "does-not-fit")


def plan_file(program: Path, path: Path) -> list[Case]:
    rows = [row for row in path.read_text().splitlines() if not row.startswith("#")]
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        return list(pool.map(lambda row: plan_row(program, path.stem, row), rows))


def errors_of(cases: Iterable[Case]) -> list[float]:
    return [error for case in cases for error in case.errors]


def line(*cells: object) -> str:
    shown = (f"{cell:.1%}" if isinstance(cell, float) else str(cell) for cell in cells)
    return "| " + " | ".join(shown) + " |\n"


def memory_table(program: Path) -> str:
    table = line("Figure", "Against", "Cases", "Mean", "Worst", "In-sample")
    table += "|---|---|--:|--:|--:|---|\n"
    for figure, against, in_sample, patterns in MEMORY:
        paths = [path for pattern in patterns.split() for path in DATA.glob(f"{pattern}.tsv")]
        files = [plan_file(program, path) for path in paths]
        errors = [errors_of(cases) for cases in files]
        overall, worst = mean(map(mean, errors)), max(map(max, errors))
        table += line(figure, against, sum(map(len, files)), overall, worst, in_sample)
    return table


def time_table(program: Path) -> str:
    ranges = configparser.ConfigParser(inline_comment_prefixes=";")
    ranges.read(ROOT / "share/constants/ranges.ini")
    table = line("Figure", "Sources", "Cases", "Said not to fit", "Fitted", "Not fitted", "Worst")
    table += "|---|--:|--:|--:|--:|--:|---|\n"
    for task, (label, average) in TIMES.items():
        fitted: dict[str, list[Case]] = {}
        held_back: dict[str, list[Case]] = {}
        for path in sorted((DATA / "runs" / task).glob("*.tsv")):
            text = path.read_text()
            if not any(mark in text for mark in NOT_SCORED):
                (held_back if HELD_BACK in text else fitted)[path.stem] = plan_file(program, path)
        for sources in filter(None, (fitted, held_back)):
            errors = {name: average(errors_of(cases)) for name, cases in sources.items()}
            cases = [case for each in sources.values() for case in each]
            counts = len(sources), len(cases), sum(case.is_said_not_to_fit for case in cases)
            name = max(errors, key=errors.__getitem__)
            worst, overall = f"`{name}` {errors[name]:.1%}", mean(errors.values())
            if sources is fitted:
                table += line(label, *counts, overall, ranges[task].getfloat("mean_error"), worst)
            else:
                table += line("the same, held back", *counts, "", overall, worst)
    return table


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("build", type=Path)
    parser.add_argument("--write", action="store_true")
    arguments = parser.parse_args()
    for make in (memory_table, time_table):
        table = make(arguments.build.resolve() / "fwplan")
        print(table, flush=True)
        if arguments.write:
            heading = re.escape(table.splitlines()[0])
            before, after = re.split(rf"{heading}\n(?:\|.*\n)*", PAGE.read_text())
            PAGE.write_text(before + table + after)


if __name__ == "__main__":
    main()
