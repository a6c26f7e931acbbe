#!/usr/bin/env python3
"""Compare the layouts that fwplan and a peer evaluate in a second of one core.

    search_rate.py build/fwplan PEER_COMMAND...

The peer must search the model and cluster below, and end its output with the number of layouts
whose memory and time it computed. docs/search.md has such a command for Calculon. Fails unless
fwplan is 1,000 times as fast, and searches deepseek-v3 on 1,024 GPUs in under a second.
"""

import json
import resource
import statistics
import subprocess
import sys
import tempfile
import time

LEAST_SPEEDUP = 1000
ROUNDS = 21

# Llama-3-70B in the terms that Calculon has: no grouped queries, and a plain MLP.
MODEL = {
    "model_type": "gpt2",
    "n_embd": 8192,
    "n_inner": 43008,
    "n_head": 64,
    "n_layer": 80,
    "n_positions": 8192,
}
CLUSTER = ["--task", "pretrain", "--device", "h100-sxm", "--gpus", "1024", "--json"]
BATCH = ["--seq-len", "8192", "--global-batch", "2048"]


def timed(command: list[str]) -> tuple[str, float, float]:
    """The output, and the seconds of CPU and on the clock, the start of the process included."""
    before, start = resource.getrusage(resource.RUSAGE_CHILDREN), time.perf_counter()
    output = subprocess.run(command, stdout=subprocess.PIPE, text=True, check=True).stdout
    after, wall = resource.getrusage(resource.RUSAGE_CHILDREN), time.perf_counter() - start
    return output, after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime, wall


def own_search(label: str, command: list[str]) -> tuple[float, float]:
    """Layouts a CPU second, and seconds on the clock; both medians."""
    runs = [timed(command) for _ in range(ROUNDS)]
    evaluated = json.loads(runs[0][0])["search"]["evaluated"]
    cpu, wall = (statistics.median(times) for times in list(zip(*runs, strict=True))[1:])
    print(f"{label:28} {evaluated:9,} {cpu:9.3f} {wall:9.3f} {evaluated / cpu:11,.0f}")
    return evaluated / cpu, wall


def main() -> int:
    if len(sys.argv) < 3:
        sys.exit(__doc__)
    search = [sys.argv[1], "search"]
    print(f"{'':28} {'layouts':>9} {'CPU s':>9} {'wall s':>9} {'a CPU s':>11}")
    with tempfile.NamedTemporaryFile("w", suffix=".json") as config:
        json.dump(MODEL, config)
        config.flush()
        alone = [*search, config.name, *CLUSTER, *BATCH, "--threads", "1", "--top", "1"]
        rate, _ = own_search("fwplan, one thread", [*alone, "--exhaustive"])
    output, cpu, wall = timed(sys.argv[2:])
    evaluated = int(output.split()[-1])
    print(f"{'the peer':28} {evaluated:9,} {cpu:9.3f} {wall:9.3f} {evaluated / cpu:11,.0f}")
    _, seconds = own_search("fwplan, deepseek-v3", [*search, "deepseek-v3", *CLUSTER])
    speedup = rate / (evaluated / cpu)
    print(f"fwplan evaluates {speedup:,.0f} times as many layouts a second.")
    return 0 if speedup >= LEAST_SPEEDUP and seconds < 1 else 1


if __name__ == "__main__":
    sys.exit(main())
