#!/usr/bin/env python3
"""Fit share/constants/step_time.ini to the runs in tests/data/step_time_runs.tsv.

The times come from the built plugin, through step_time_driver, so the formulas exist only once.
The fit lowers the mean over sources of each source's mean error, and holds each constant near a
prior. It always starts from the priors, never from an earlier fit. Needs numpy.
"""

import argparse
import configparser
import re
import subprocess
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

ROOT = Path(__file__).resolve().parents[2]
CONSTANTS = ROOT / "share/constants/step_time.ini"
RUNS = ROOT / "tests/data/step_time_runs.tsv"

Vector = NDArray[np.float64]

# How far a constant may be expected to lie from its prior: the logarithm of a factor.
KNOWN, ROUGH, GUESSED = 0.25, 0.6, 1.2

# Starting points from data sheets and from counting what the kernels do.
PRIORS = {
    "default.operand_exposure": (0.5, ROUGH),
    "default.idle_tiles": (60, ROUGH),
    "default.score_passes": (6, ROUGH),
    "default.dispatch_passes": (4, ROUGH),
    "default.cast_passes": (1, ROUGH),
    "default.tp_wait_us": (100, GUESSED),
    "default.ep_overlap": (0.3, GUESSED),
    "default.link_efficiency": (0.7, ROUGH),
    "default.network_efficiency": (0.85, ROUGH),
    "default.straggling": (0.005, GUESSED),
    "default.layer_launch_us": (1500, GUESSED),
    "default.routing_launch_us": (6000, GUESSED),
    "ampere.matmul_efficiency": (0.85, ROUGH),
    "ampere.attention_efficiency": (0.55, KNOWN),
    "ampere.fsdp_attention_share": (0.6, GUESSED),
    "ampere.tp_overlap": (0.2, GUESSED),
    "hopper.matmul_efficiency": (0.75, ROUGH),
    "hopper.fp8_efficiency": (0.7, ROUGH),
    "hopper.attention_efficiency": (0.55, KNOWN),
    "hopper.fsdp_attention_share": (0.4, GUESSED),
    "hopper.tp_overlap": (0.6, GUESSED),
    "blackwell.matmul_efficiency": (0.6, ROUGH),
    "blackwell.fp8_efficiency": (0.6, KNOWN),
    "blackwell.attention_efficiency": (0.45, KNOWN),
    "blackwell.tp_overlap": (0.4, GUESSED),
    "blackwell.idle_tiles": (150, ROUGH),
    "cdna3.matmul_efficiency": (0.55, ROUGH),
    "cdna3.fp8_efficiency": (0.5, ROUGH),
    "cdna4.matmul_efficiency": (0.6, ROUGH),
    "megatron.stream_passes": (4, ROUGH),
    "megatron.inner_passes": (1.5, ROUGH),
    "megatron.logit_passes": (8, KNOWN),
    "megatron.dp_overlap": (0.6, GUESSED),
    "fsdp.weight_passes": (2, GUESSED),
    "fsdp.stream_passes": (8, ROUGH),
    "fsdp.inner_passes": (2, ROUGH),
    "fsdp.logit_passes": (6, ROUGH),
    "fsdp.dp_overlap": (0.8, GUESSED),
}
CENTRES, SPREADS = np.array(list(PRIORS.values())).T
IS_SHARE = np.array([bool(re.search("efficiency|overlap|share|exposure", key)) for key in PRIORS])

# A constant that moves by its spread costs as much as this mean error.
PRIOR_WEIGHT = 0.0003
# Errors below this count by their square, which gives the absolute error a slope at zero.
SMOOTHING = 0.01
# A search varies these, so runs that differ in nothing else compete.
LAYOUT_FLAGS = re.compile(
    r" --(tp|pp|vpp|cp|ep|micro-batch|recompute|sequence-parallel|sharding) \S+"
)


@dataclass
class Run:
    source: str
    arguments: str
    seconds: float


class Driver:
    """The built estimator, as a function from fitted constants to each run's seconds."""

    def __init__(self, process: "subprocess.Popen[str]") -> None:
        self.process = process
        table = configparser.ConfigParser()
        table.read(CONSTANTS)
        self.shipped = {
            f"{name}.{key}": float(value) for name in table for key, value in table[name].items()
        }

    def seconds(self, fitted: dict[str, float]) -> Vector:
        assert self.process.stdin and self.process.stdout
        words = (f"{key}={value!r}" for key, value in (self.shipped | fitted).items())
        print(*words, file=self.process.stdin, flush=True)
        answer = self.process.stdout.readline().split()
        if not answer:
            raise SystemExit("step_time_driver gave no answer")
        return np.array(answer, dtype=float)


def read_runs() -> list[Run]:
    rows = (line.split("\t") for line in RUNS.read_text().splitlines() if not line.startswith("#"))
    return [Run(source, arguments, float(seconds)) for source, arguments, seconds in rows]


def constants_at(offsets: Vector) -> dict[str, float]:
    """Offsets scale an amount, or the odds of a share, so that each stays in its range."""
    scaled = CENTRES * np.exp(offsets * SPREADS)
    values = scaled / np.where(IS_SHARE, 1 - CENTRES + scaled, 1)
    return dict(zip(PRIORS, values.tolist(), strict=True))


def fit(driver: Driver, runs: list[Run], left_out: str | None = None) -> dict[str, float]:
    """Gauss-Newton steps on reweighted least squares, halved until they help."""
    measured = np.array([run.seconds for run in runs])
    sources = [run.source for run in runs]
    weights = np.array([(source != left_out) / sources.count(source) for source in sources])
    weights /= weights.sum()

    def errors_at(offsets: Vector) -> Vector:
        return driver.seconds(constants_at(offsets)) / measured - 1

    def loss(offsets: Vector) -> float:
        misfit = weights @ np.hypot(errors_at(offsets), SMOOTHING)
        return float(misfit + PRIOR_WEIGHT * offsets @ offsets)

    offsets, unit, nudge = np.zeros(len(PRIORS)), np.eye(len(PRIORS)), 1e-4
    for _ in range(25):
        errors, before = errors_at(offsets), loss(offsets)
        slopes = np.array([(errors_at(offsets + nudge * axis) - errors) / nudge for axis in unit])
        weighted = slopes * weights / np.hypot(errors, SMOOTHING)
        step = -np.linalg.solve(
            weighted @ slopes.T + 2 * PRIOR_WEIGHT * unit,
            weighted @ errors + 2 * PRIOR_WEIGHT * offsets,
        )
        best = min((offsets + step * length for length in (2, 1, 0.5, 0.1)), key=loss)
        if before - loss(best) < 1e-5:
            break
        offsets = best
    return {key: float(f"{value:.3g}") for key, value in constants_at(offsets).items()}


def write_constants(fitted: dict[str, float]) -> None:
    lines, section = CONSTANTS.read_text().splitlines(), ""
    for i, line in enumerate(lines):
        if line.startswith("["):
            section = line.strip("[]")
        key = line.partition(" = ")[0]
        if f"{section}.{key}" in fitted:
            lines[i] = f"{key} = {fitted[f'{section}.{key}']:g}"
    CONSTANTS.write_text("\n".join(lines) + "\n")


def regrets(runs: list[Run], predicted: Vector) -> list[float]:
    """For each contest of layouts, how much slower our first choice ran than the fastest."""
    contests: dict[tuple[str, str], list[int]] = defaultdict(list)
    for i, run in enumerate(runs):
        contests[run.source, LAYOUT_FLAGS.sub("", run.arguments)].append(i)
    found = []
    for entrants in contests.values():
        # A layout that was run on several releases counts once, with its best time.
        best: dict[str, float] = defaultdict(lambda: np.inf)
        for i in entrants:
            best[runs[i].arguments] = min(best[runs[i].arguments], runs[i].seconds)
        if len(best) > 1:
            first = min(entrants, key=lambda i: predicted[i])
            found.append(best[runs[first].arguments] / min(best.values()) - 1)
    return found


def report(title: str, runs: list[Run], predicted: Vector, shown: int) -> None:
    errors = predicted / np.array([run.seconds for run in runs]) - 1
    print(f"{title}\n  source    runs   mean   bias  worst")
    means = []
    for source in sorted({run.source for run in runs}):
        own = errors[[run.source == source for run in runs]]
        means.append(abs(own).mean())
        print(
            f"  {source:9} {len(own):4} {means[-1]:6.1%} {own.mean():+6.1%} {abs(own).max():6.1%}"
        )
    lost = regrets(runs, predicted)
    print(f"  mean over sources {np.mean(means):.2%}")
    print(
        f"  our first layout is within 5% of the fastest in {sum(x <= 0.05 for x in lost)} of "
        f"{len(lost)} contests; it loses {np.mean(lost):.1%} on average, {max(lost):.1%} at worst"
    )
    for i in np.argsort(-abs(errors))[:shown]:
        print(f"  {errors[i]:+6.1%} {runs[i].source} {runs[i].arguments}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--driver", type=Path, default=ROOT / "build/lib/step_time_driver")
    parser.add_argument("--write", action="store_true", help="fit, and rewrite the constants")
    parser.add_argument("--leave-out", action="store_true", help="refit without each source")
    parser.add_argument("--show", type=int, default=0, help="how many of the worst runs to list")
    options = parser.parse_args()
    runs = read_runs()
    with subprocess.Popen(
        [options.driver, RUNS], stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True
    ) as process:
        driver = Driver(process)
        fitted = fit(driver, runs) if options.write else {}
        if options.write:
            write_constants(fitted)
        report("With the constants in share/", runs, driver.seconds(fitted), options.show)
        if options.leave_out:
            predicted = np.zeros(len(runs))
            for source in sorted({run.source for run in runs}):
                is_own = np.array([run.source == source for run in runs])
                predicted[is_own] = driver.seconds(fit(driver, runs, source))[is_own]
            report("With each source left out of its own fit", runs, predicted, options.show)


if __name__ == "__main__":
    main()
