"""Fits the constants of data/calibration to published runs, and rewrites those that the fit does not confirm."""

import argparse
import json
import sys
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from _runs import CORPUS, percent, table
from fitting import Calibrations, Finding, Fit, Quantity, Study, Vector, constants_of, errors_of
from studies import STUDIES

ROOT = Path(__file__).resolve().parents[2]
STATED_ERROR = "median_error"


def read_calibrations(folder: Path) -> Calibrations:
    return {path.stem: json.loads(path.read_text()) for path in sorted(folder.glob("*.json"))}


def name_of(finding: Finding, calibrations: Calibrations) -> str:
    bounds = finding.constant.bounds
    rows = calibrations[bounds.file]["rows"]
    return f"{bounds.file}: {bounds.key}" + (f" from {rows[finding.constant.row]['since']}" if len(rows) > 1 else "")


def print_constants(fit: Fit, findings: list[Finding]) -> None:
    rows = [
        [
            name_of(finding, fit.calibrations) + (" (assumed)" if finding.constant.section == "assumed" else ""),
            f"{finding.stored:g}",
            f"{finding.fitted:g}",
            f"{min(finding.left_out):g} to {max(finding.left_out):g}" if finding.left_out else "",
            f"{len(finding.left_out)} of {len(fit.without)}",
            (finding.confirmation or "NOT CONFIRMED") if finding.is_determined else "NOT DETERMINED",
        ]
        for finding in findings
    ]
    table(fit.study.title, ["Constant", "Stored", "Fitted", "With a source left out", "Determined in", "Verdict"], rows)


def spread(quantity: Quantity, errors: Vector) -> str:
    sizes = float(np.median(abs(errors))), float(max(abs(errors)))
    if not quantity.unit:
        return " / ".join(map(percent, sizes))
    return " / ".join(f"{size:.{0 if size >= 10 else 2}f} {quantity.unit}" for size in sizes)


def print_errors(study: Study, columns: dict[str, Vector]) -> None:
    rows = []
    for quantity in dict.fromkeys(figure.quantity for figure in study.figures):
        own = [index for index, figure in enumerate(study.figures) if figure.quantity == quantity]
        sources = sorted({study.figures[index].source for index in own})
        groups = {source: [index for index in own if study.figures[index].source == source] for source in sources}
        for source, group in (groups | {"All": own}).items():
            rows.append([quantity.name, source, len(group), *(spread(quantity, e[group]) for e in columns.values())])
    table(f"{study.title}: median / worst error", ["Figure", "Source", "Runs", *columns], rows)


def unstudied(calibrations: Calibrations, studies: Sequence[Study]) -> list[str]:
    studied = {(bounds.file, bounds.key) for study in studies for bounds in study.bounds}
    studied |= {(study.states_error_in, STATED_ERROR) for study in studies if study.states_error_in}
    studied |= {key for study in studies for key in study.derives}
    fitted = {(name, key) for name, file in calibrations.items() for row in file["rows"] for key in row["fitted"]}
    return [f"{name}: {key} has no study" for name, key in sorted(fitted - studied)]


def apply_study(program: Path, calibrations: Calibrations, study: Study, sections: Sequence[str]) -> list[str]:
    """Prints the study, replaces what it does not confirm, and names what it cannot determine."""
    columns = {"As stored": errors_of(program, calibrations, study.figures)}
    findings = []
    if constants := constants_of(study, calibrations, sections):
        fit = Fit(program, calibrations, study, constants)
        findings = [fit.finding(index) for index in range(len(constants))]
        print_constants(fit, findings)
        columns |= {"As fitted": fit.whole.errors, "With its source left out": fit.left_out_errors()}
        if study.derive:
            study.derive(fit, calibrations)
    print_errors(study, columns)
    for finding in findings:
        if finding.is_determined and not finding.confirmation and finding.constant.section == "fitted":
            finding.constant.holder(calibrations)[finding.constant.bounds.key] = finding.fitted
    if study.states_error_in:
        median = float(np.median(abs(columns.get("With its source left out", columns["As stored"]))))
        calibrations[study.states_error_in]["rows"][0]["fitted"][STATED_ERROR] = round(median, 2)
    return [f"{name_of(each, calibrations)} is not determined" for each in findings if not each.is_determined]


def calibrate(program: Path, folder: Path, studies: Sequence[Study], check: bool, is_all: bool = True) -> int:
    stored, calibrations = read_calibrations(folder), read_calibrations(folder)
    faults = unstudied(calibrations, studies) if is_all else []
    for study in studies:
        faults += apply_study(program, calibrations, study, ["fitted"])
    if faults:
        print(
            *faults,
            'Nothing is written. Add runs or a study for each, or move it to "assumed".',
            sep="\n",
            file=sys.stderr,
        )
        return 1
    changed = [name for name in calibrations if calibrations[name] != stored[name]]
    for name in changed:
        if not check:
            (folder / f"{name}.json").write_text(json.dumps(calibrations[name], indent=2) + "\n")
        print(f"{'scripts/fit would rewrite' if check else 'Rewrote'} {name}.json", file=sys.stderr)
    return int(check and bool(changed))


def main() -> int:
    parser = argparse.ArgumentParser(prog="scripts/fit", description=__doc__)
    mode = parser.add_mutually_exclusive_group()
    mode.add_argument("--check", action="store_true", help="write nothing, and fail if a file would change")
    mode.add_argument(
        "--assumed", action="store_true", help="write nothing, and also fit assumed constants that have bounds"
    )
    parser.add_argument("studies", nargs="*", metavar="STUDY", help="only these, such as vllm_pool")
    arguments = parser.parse_args()
    if not (CORPUS / "measured").is_dir():
        parser.error(f"{CORPUS} has no measurements. Set ACCELPLAN_CORPUS.")
    program, folder = ROOT / "build/tests/fit/trial", ROOT / "data/calibration"
    every = {study.__name__: study() for study in STUDIES}
    if unknown := set(arguments.studies) - set(every):
        parser.error(f"no study is called {unknown.pop()}; there are {', '.join(every)}")
    studies = [study for name, study in every.items() if name in (arguments.studies or every)]
    if not arguments.assumed:
        return calibrate(program, folder, studies, arguments.check, is_all=not arguments.studies)
    for study in studies:
        apply_study(program, read_calibrations(folder), study, ["fitted", "assumed"])
    return 0


if __name__ == "__main__":
    sys.exit(main())
