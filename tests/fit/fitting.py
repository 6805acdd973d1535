"""Fits constants to measured figures, by asking the real planner. docs/accuracy.md has the method."""

import copy
import functools
import json
import re
import subprocess
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from _runs import Json, Words, plan_in
from numpy.typing import NDArray
from scipy.optimize import least_squares

Vector = NDArray[np.float64]
Mask = NDArray[np.bool_]
Calibrations = dict[str, Json]  # by the name of the file

# These three are shares of a constant's bounds.
DIFFERENCE_STEP = 0.01  # wide, since pools come in blocks and speeds are rounded
MOST_STANDARD_ERROR = 0.25
TOLERANCE = 1e-3
LEAST_GAIN = 0.003  # of the loss
# These two are in units of a quantity's scatter.
NEGLIGIBLE = 0.2
PULL = 0.1  # toward the start, which settles a constant that the runs leave free


@dataclass(frozen=True)
class Quantity:
    name: str
    error: Callable[[Json, Json], float]  # of an answer, against a run
    scatter: float  # a usual error, which weighs this quantity against others
    unit: str = ""  # none for a share of the measured figure


@dataclass(frozen=True)
class Figure:
    quantity: Quantity
    source: str
    run: Json
    words: Words


@dataclass(frozen=True)
class Bounds:
    """The values that a key could plausibly have. Its fit starts halfway between them."""

    file: str
    key: str
    low: float
    high: float
    decimals: int


@dataclass(frozen=True)
class Study:
    """Constants that are fitted together, and their evidence."""

    title: str
    bounds: Sequence[Bounds]
    figures: Sequence[Figure]
    is_linear: bool = False
    # Too slow to solve on the planner itself: it is solved on the planner's tangents, and only scored on the planner.
    is_large: bool = False
    # Toward the middle of the bounds, in scatters for a whole span. Many constants that trade off need a strong one.
    pull: float = PULL
    states_error_in: str | None = None  # the file whose median_error is that of these figures, out of sample
    # Keys of files that follow from the fit, and what writes them.
    derives: Sequence[tuple[str, str]] = ()
    derive: Callable[["Fit", Calibrations], None] | None = None


@dataclass(frozen=True)
class Constant:
    bounds: Bounds
    row: int
    section: str

    def holder(self, calibrations: Calibrations) -> Json:
        holder: Json = calibrations[self.bounds.file]["rows"][self.row][self.section]
        return holder

    def value_at(self, position: float) -> float:
        value = self.bounds.low + float(position) * (self.bounds.high - self.bounds.low)
        return int(value) if value.is_integer() else value  # some keys take only integers

    def rounded_at(self, position: float) -> float:
        return round(self.value_at(position), self.bounds.decimals or None)

    def position_of(self, value: float) -> float:
        return (value - self.bounds.low) / (self.bounds.high - self.bounds.low)


@dataclass(frozen=True)
class Solution:
    positions: Vector  # of each constant between its bounds, from 0 to 1
    is_determined: Mask
    errors: Vector  # of every figure, fitted on or not


@dataclass(frozen=True)
class Finding:
    constant: Constant
    stored: float
    fitted: float
    left_out: list[float]  # its fit without each source, where the others determine it
    is_determined: bool
    confirmation: str | None


def ask(program: Path, calibrations: Calibrations, commands: Sequence[Words]) -> list[Json]:
    files = [word for name, file in calibrations.items() for word in (f"calibration/{name}.json", json.dumps(file))]
    lines = "".join("\t".join(words) + "\n" for words in commands)
    done = subprocess.run([program, *files], input=lines, stdout=subprocess.PIPE, text=True)
    if done.returncode != 0:
        raise SystemExit(f"The planner failed: {done.stdout.splitlines()[-1:]}")
    return [plan_in(json.loads(line)) for line in done.stdout.splitlines()]


def errors_of(program: Path, calibrations: Calibrations, figures: Sequence[Figure]) -> Vector:
    commands = list(dict.fromkeys(figure.words for figure in figures))
    answers = dict(zip(commands, ask(program, calibrations, commands), strict=True))
    return np.array([figure.quantity.error(figure.run, answers[figure.words]) for figure in figures])


def source_of(run: Json) -> str:
    """A repository is one source, whichever of its pages or reports holds the run."""
    return str(
        run.get("group") or re.split(r"[ #]" if re.match(r"\S+/", run["source"]) else r",| \(", run["source"])[0]
    )


def figures(quantity: Quantity, runs: Iterable[Json], words: Callable[[Json], Words]) -> list[Figure]:
    return [Figure(quantity, source_of(run), run, words(run)) for run in runs]


def constants_of(study: Study, calibrations: Calibrations, sections: Sequence[str]) -> list[Constant]:
    return [
        Constant(bounds, index, section)
        for bounds in study.bounds
        for index, row in enumerate(calibrations[bounds.file]["rows"])
        for section in sections
        if bounds.key in row[section]
    ]


def slopes_at(function: Callable[[Vector], Vector], positions: Vector) -> Vector:
    steps = np.diag(np.where(positions + DIFFERENCE_STEP <= 1, DIFFERENCE_STEP, -DIFFERENCE_STEP))
    return np.column_stack([(function(positions + step) - function(positions)) / step.sum() for step in steps])


class Fit:
    """A study's constants, fitted on all its sources and without each."""

    def __init__(self, program: Path, calibrations: Calibrations, study: Study, constants: list[Constant]) -> None:
        self.program, self.calibrations = program, copy.deepcopy(calibrations)
        self.study, self.constants = study, constants
        self.ask_once = functools.cache(self.ask_at)
        self.scatter = np.array([figure.quantity.scatter for figure in study.figures])
        self.sources = np.array([figure.source for figure in study.figures])
        self.start = np.full(len(constants), 0.5)
        if study.is_linear and not np.allclose(
            self.errors_at(self.start), self.ask_once(*self.start), atol=NEGLIGIBLE * self.scatter.min()
        ):
            raise SystemExit(f"{study.title}: the figures are not linear in the constants")
        self.everything = np.full(len(self.sources), True)
        self.whole = (
            self.follow_tangents() if study.is_large else self.solve(self.everything, self.errors_at, self.start)
        )
        start = self.whole.positions if study.is_large else self.start
        errors_at = self.tangent(start) if study.is_large else self.errors_at
        self.without = {
            str(each): self.solve(self.sources != each, errors_at, start) for each in np.unique(self.sources)
        }

    def calibrations_at(self, positions: Iterable[float]) -> Calibrations:
        trial = copy.deepcopy(self.calibrations)
        for constant, position in zip(self.constants, positions, strict=True):
            constant.holder(trial)[constant.bounds.key] = constant.value_at(position)
        return trial

    def ask_at(self, *positions: float) -> Vector:
        return errors_of(self.program, self.calibrations_at(positions), self.study.figures)

    def tangent(self, at: Vector) -> Callable[[Vector], Vector]:
        errors, slopes = self.errors_at(at), slopes_at(self.errors_at, at)
        return lambda positions: errors + slopes @ (positions - at)

    def follow_tangents(self) -> Solution:
        """From the stored values, moves toward the best fit of each tangent for as long as the planner gains by it."""

        def loss(positions: Vector) -> float:
            pulls = self.study.pull * (positions - self.start)
            return float(np.sum(np.hypot(1, self.errors_at(positions) / self.scatter)) + pulls @ pulls / 2)

        at = np.clip(
            [each.position_of(each.holder(self.calibrations)[each.bounds.key]) for each in self.constants], 0, 1
        )
        while True:
            aim = self.solve(self.everything, self.tangent(at), at)
            best = min((at + share * (aim.positions - at) for share in (1, 0.5, 0.25)), key=loss)
            if loss(best) > (1 - LEAST_GAIN) * loss(at):
                return Solution(at, aim.is_determined, self.errors_at(at))
            at = best

    def errors_at(self, positions: Vector) -> Vector:
        if not self.study.is_linear:
            return self.ask_once(*positions)
        origin = self.ask_once(*np.zeros_like(positions))
        slopes = [self.ask_once(*corner) - origin for corner in np.eye(len(positions))]
        return np.array(origin + positions @ slopes)

    def solve(self, used: Mask, errors_at: Callable[[Vector], Vector], start: Vector) -> Solution:
        def residuals(positions: Vector, pull: float = self.study.pull) -> Vector:
            return np.concatenate([(errors_at(positions) / self.scatter)[used], pull * (positions - self.start)])

        def loss(squares: Vector) -> Vector:
            """SciPy's soft_l1 and its two derivatives for the figures, and plain squares for the pulls."""
            root, is_figure = np.sqrt(1 + squares), np.arange(len(squares)) < used.sum()
            soft, plain = [2 * (root - 1), 1 / root, -0.5 / root**3], [squares, root**0, 0 * root]
            return np.where(is_figure, soft, plain)

        slopes = functools.partial(slopes_at, residuals)
        own_loss: Any = loss  # the stubs do not have the form that SciPy documents
        found = least_squares(residuals, start, slopes, (0, 1), loss=own_loss, ftol=TOLERANCE, xtol=TOLERANCE)
        if not found.success:
            raise SystemExit(f"{self.study.title}: {found.message}")
        jacobian = slopes_at(functools.partial(residuals, pull=PULL), found.x)  # what the runs alone determine
        standard_errors = np.sqrt(np.diag(np.linalg.inv(jacobian.T @ jacobian)))
        return Solution(found.x, standard_errors < MOST_STANDARD_ERROR, errors_at(found.x))

    @functools.cached_property
    def left_out_answers(self) -> list[Json]:
        """The planner's own answer for each figure, under the fit that did not see its source."""
        answers: dict[tuple[str, Words], Json] = {}
        for source, solution in self.without.items():
            commands = list(dict.fromkeys(each.words for each in self.study.figures if each.source == source))
            found = ask(self.program, self.calibrations_at(solution.positions), commands)
            answers |= {(source, words): answer for words, answer in zip(commands, found, strict=True)}
        return [answers[figure.source, figure.words] for figure in self.study.figures]

    def left_out_errors(self) -> Vector:
        pairs = zip(self.study.figures, self.left_out_answers, strict=True)
        return np.array([figure.quantity.error(figure.run, answer) for figure, answer in pairs])

    def harm(self, index: int, value: float) -> float:
        """What this value, in place of the fitted one, adds to the mean error of the figures that it moves."""
        positions = self.whole.positions.copy()
        positions[index] = self.constants[index].position_of(value)
        errors = self.errors_at(positions)
        growth = ((abs(errors) - abs(self.whole.errors)) / self.scatter)[errors != self.whole.errors]
        return float(growth.mean()) if growth.size else 0

    def finding(self, index: int) -> Finding:
        constant = self.constants[index]
        stored = constant.holder(self.calibrations)[constant.bounds.key]
        fitted = constant.rounded_at(self.whole.positions[index])
        left_out = [constant.rounded_at(s.positions[index]) for s in self.without.values() if s.is_determined[index]]
        confirmation = None
        if min([fitted, *left_out]) <= stored <= max([fitted, *left_out]):
            confirmation = "in range"
        elif self.harm(index, stored) < NEGLIGIBLE:
            confirmation = "as good"
        return Finding(constant, stored, fitted, left_out, bool(self.whole.is_determined[index]), confirmation)
