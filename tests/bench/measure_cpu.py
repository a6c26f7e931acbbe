"""Compare `fwplan devices --measure` on the CPU with NumPy's matrix multiply, in one run.

    python measure_cpu.py build/fwplan

Fails if the best rates of the two differ by more than 15%.
"""

import json
import subprocess
import sys
import time

import numpy

SIDE = 2048
TURNS = 5
SECONDS = 1.0  # as long as fwplan looks for its best round
TOLERANCE = 0.15


def fwplan_gflops(program: str) -> tuple[float, str]:
    words = [program, "devices", "--device", "cpu:0", "--measure", "--json"]
    device = json.loads(subprocess.run(words, check=True, capture_output=True).stdout)["devices"][0]
    return 1000 * device["measured_tflops"], device["measured_with"]


def numpy_gflops() -> float:
    left, right, product = numpy.random.default_rng(0).random((3, SIDE, SIDE), dtype=numpy.float32)
    seconds: list[float] = []
    while sum(seconds) < SECONDS:
        start = time.perf_counter()
        numpy.matmul(left, right, out=product)
        seconds.append(time.perf_counter() - start)
    return 2 * SIDE**3 / min(seconds) / 1e9


def main() -> int:
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    # In turns, so that a busy spell hits both alike.
    turns = [(fwplan_gflops(sys.argv[1]), numpy_gflops()) for _ in range(TURNS)]
    ours, method = max(own for own, _ in turns)
    theirs = max(rate for _, rate in turns)
    print(f"fwplan: {ours:.1f} GFLOPS ({method})")
    print(f"NumPy {numpy.__version__}: {theirs:.1f} GFLOPS")
    print(f"difference: {ours / theirs - 1:+.1%}")
    return int(abs(ours / theirs - 1) > TOLERANCE)


if __name__ == "__main__":
    sys.exit(main())
