"""Fit the constants that share/constants/latency.ini marks "fitted from START".

    fit_latency.py build/lib/libfwplan.so [--write]

Fits them to all the sources in tests/data/serve_speed/, and again without each source, and prints
both errors. Every figure comes from the built library. --write puts the first fit into
latency.ini, and the others into tests/data/serve_speed/without-SOURCE.ini.
"""

import argparse
import ctypes
import math
import os
import re
import tempfile
from collections import Counter
from pathlib import Path
from statistics import mean
from typing import NamedTuple

ROOT = Path(__file__).resolve().parents[2]
TABLE = ROOT / "share/constants/latency.ini"
DATA = ROOT / "tests/data/serve_speed"
FITTED = re.compile(r"^(\w+) = \S+ ; fitted from (\S+)$")

ROUNDS = 5  # of measuring the slopes, and fitting the straight lines that they give
SWEEPS = 100
NUDGE = 0.03
LONGEST_MOVE = 0.25  # in one round
SMALL_ERROR = 0.03  # below this an error counts by its square; above, by its size
PULL = 0.02  # toward the start, so that a constant that the runs hardly settle stays there


class Run(NamedTuple):
    source: str
    arguments: str
    key: str
    measured: float


class Constant(NamedTuple):
    section: str
    key: str
    start: float
    line: int

    def bounded(self, logarithm: float, before: float) -> float:
        """Slopes hold only nearby, and no efficiency passes 1."""
        logarithm = max(before - LONGEST_MOVE, min(logarithm, before + LONGEST_MOVE))
        return min(logarithm, 0) if self.key.endswith("efficiency") else logarithm


def read_runs() -> list[Run]:
    runs = []
    for path in sorted(DATA.glob("*.tsv")):
        for line in path.read_text().splitlines():
            if not line.startswith("#"):
                arguments, figure = line.split("\t")
                key, measured = figure.split("=")
                runs.append(Run(path.stem, arguments, key, float(measured)))
    return runs


def read_constants() -> list[Constant]:
    constants, section = [], ""
    for number, line in enumerate(TABLE.read_text().splitlines()):
        if line.startswith("["):
            section = line.strip("[]")
        elif found := FITTED.match(line):
            constants.append(Constant(section, found[1], float(found[2]), number))
    return constants


def rounded(logarithm: float) -> str:
    return f"{float(f'{math.exp(logarithm):.3g}'):g}"


def lowered(point: list[float], index: int, by: float) -> list[float]:
    return [value - by * (i == index) for i, value in enumerate(point)]


def estimates(library: ctypes.CDLL, runs: list[Run]) -> list[float]:
    """In one session, which reads the constants as it opens."""
    session, report, figure = ctypes.c_void_p(), ctypes.c_void_p(), ctypes.c_double()
    error = ctypes.create_string_buffer(4096)  # room for a fwplan_error

    def check(status: int) -> None:
        if status:
            raise SystemExit(error.raw.replace(b"\0", b"").decode(errors="replace"))

    library.fwplan_job_new.restype = ctypes.c_void_p
    check(library.fwplan_open(None, ctypes.byref(session), error))
    figures = []
    for run in runs:
        job = ctypes.c_void_p(library.fwplan_job_new(session))
        words = [word.removeprefix("--").encode() for word in ["model", *run.arguments.split()]]
        for name, value in zip(words[::2], words[1::2], strict=True):
            check(library.fwplan_job_set(job, name, value, error))
        check(library.fwplan_plan(job, ctypes.byref(report), error))
        if not library.fwplan_report_number(report, run.key.encode(), ctypes.byref(figure)) & 1:
            raise SystemExit(f"no {run.key} for {run.arguments}")
        figures.append(figure.value)
        library.fwplan_report_free(report)
        library.fwplan_job_free(job)
    library.fwplan_close(session)
    return figures


class Fitter:
    """A point is the logarithm of each constant, and a miss that of estimate over measurement."""

    def __init__(self, library: Path, scratch: Path, runs: list[Run]) -> None:
        self.library, self.scratch = ctypes.CDLL(str(library)), scratch
        self.constants = read_constants()
        self.start = [math.log(constant.start) for constant in self.constants]
        (scratch / "constants").mkdir()
        os.environ["FWPLAN_DATA_DIR"] = str(scratch)

        # Most constants bear on one engine or generation, and need not be tried on the others.
        before = self.misses(self.start, runs)
        self.moved = []
        for index in range(len(self.start)):
            after = self.misses(lowered(self.start, index, 1), runs)
            self.moved.append({run for run in runs if after[run] != before[run]})

    def overrides(self, point: list[float]) -> str:
        """The fitted values alone, for a data directory that stands before the bundled one."""
        lines, section = [], ""
        for each, value in zip(self.constants, point, strict=True):
            if each.section != section:
                section = each.section
                lines.append(f"[{section}]")
            lines.append(f"{each.key} = {rounded(value)}")
        return "\n".join(lines) + "\n"

    def table(self, point: list[float]) -> str:
        lines = TABLE.read_text().splitlines()
        for each, value in zip(self.constants, point, strict=True):
            lines[each.line] = f"{each.key} = {rounded(value)} ; fitted from {each.start:g}"
        return "\n".join(lines) + "\n"

    def misses(self, point: list[float], runs: list[Run]) -> dict[Run, float]:
        (self.scratch / "constants/latency.ini").write_text(self.table(point))
        figures = zip(runs, estimates(self.library, runs), strict=True)
        return {run: math.log(figure / run.measured) for run, figure in figures}

    def slopes(self, point: list[float], index: int, misses: dict[Run, float]) -> dict[Run, float]:
        nudged = lowered(point, index, NUDGE)
        distance = math.log(float(rounded(point[index])) / float(rounded(nudged[index])))
        after = self.misses(nudged, [run for run in misses if run in self.moved[index]])
        return {run: (misses[run] - after[run]) / distance for run in after}

    def improve(self, point: list[float], runs: list[Run]) -> list[float]:
        """Coordinate descent on the mean absolute miss, with each source counting once."""
        misses = self.misses(point, runs)
        slopes = [self.slopes(point, index, misses) for index in range(len(point))]
        sizes = Counter(run.source for run in runs)
        before, point = point, list(point)
        for _ in range(SWEEPS):
            for index, constant in enumerate(self.constants):
                gradient, curvature = PULL * (point[index] - self.start[index]), PULL
                for run, slope in slopes[index].items():
                    weight = 1 / (sizes[run.source] * max(abs(misses[run]), SMALL_ERROR))
                    gradient += weight * slope * misses[run]
                    curvature += weight * slope * slope
                wanted = point[index] - gradient / curvature
                move = constant.bounded(wanted, before[index]) - point[index]
                point[index] += move
                for run, slope in slopes[index].items():
                    misses[run] += move * slope
        return point

    def fit(self, runs: list[Run]) -> list[float]:
        point = self.start
        for _ in range(ROUNDS):
            point = self.improve(point, runs)
        return point

    def error(self, point: list[float], runs: list[Run]) -> float:
        return mean(abs(math.expm1(miss)) for miss in self.misses(point, runs).values())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("library", type=Path)
    parser.add_argument("--write", action="store_true")
    options = parser.parse_args()
    runs = read_runs()
    with tempfile.TemporaryDirectory() as scratch:
        fitter = Fitter(options.library.resolve(), Path(scratch), runs)
        on_all = fitter.fit(runs)
        files = {TABLE: fitter.table(on_all)}
        for source in sorted({run.source for run in runs}):
            own = [run for run in runs if run.source == source]
            without = fitter.fit([run for run in runs if run.source != source])
            heading = f"# From tests/oracles/fit_latency.py, without {source}.tsv.\n"
            files[DATA / f"without-{source}.ini"] = heading + fitter.overrides(without)
            fitted, left_out = fitter.error(on_all, own), fitter.error(without, own)
            print(f"{source}: fitted {fitted:.1%}, left out {left_out:.1%}", flush=True)
    if options.write:
        for path, text in files.items():
            path.write_text(text)


if __name__ == "__main__":
    main()
