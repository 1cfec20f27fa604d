"""`detectability dose`: SNR against dose, and the dose at which one method matches another."""

import math
from dataclasses import asdict
from pathlib import Path
from typing import Annotated, Any

import typer

from .image_options import with_setup
from .image_reports import by_lesion, confidence, estimate_records, merged, place_record
from .options import Json, Level, Plot, option
from .output import print_conventions, print_json, print_table, progress_bar, save_plot

app = typer.Typer()


@app.command()
@with_setup
def dose(
    table: Annotated[
        Path, typer.Argument(help="A CSV file with the columns method, dose, present and absent.")
    ],
    *,
    setup: Any,
    reference: Annotated[
        str | None, option(None, "The method to match. Default: the first.", "METHOD")
    ] = None,
    reference_dose: Annotated[
        float | None, option(None, "The reference's dose. Default: its highest.", "DOSE")
    ] = None,
    paired: Annotated[
        bool,
        option(None, "At each dose, image i of every method comes from one scan.", "", "--paired"),
    ] = False,
    level: Level = 0.95,
    json: Json = False,
    plot: Plot = None,
) -> None:
    """Find the dose at which each method matches a reference, with an interval.

    Example: detectability dose doses.csv --at 94.5,160.5 --size 32 --width 5 --reference FBP
    """
    from .. import files, plots

    with progress_bar("Reading images") as progress:
        study = files.measure_doses(
            table, setup, reference, reference_dose, level, progress, paired=paired
        )
    first = study.measurements[0]
    headings = [lesion.heading for lesion in first.lesions]
    read = [table, *(path for one in study.measurements for path in one.paths)]
    save_plot(
        plot, lambda: plots.dose_figure(headings, study.curves, study.matches, study.overall), read
    )
    rows = enumerate(zip(study.rows, study.measurements, strict=True), start=1)
    conventions = merged({f"row {i} ({row.method})": one.conventions for i, (row, one) in rows})
    conventions["pairing"] = (
        "image by image with the reference, at each dose that a method shares with it"
        if paired
        else "none: the rows are taken as independent"
    )
    count = len(study.rows) * len(first.lesions)
    conventions["confidence of the SNRs"] = confidence(first.estimates[0].level, count)
    if matches := [match for found in study.matches for match in found.values()]:
        conventions["confidence of the doses"] = confidence(matches[0].level, len(matches))
    records = [_lesion_record(study, index) for index in range(len(first.lesions))]
    if json:
        overall = [{"method": m} | asdict(match) for m, match in study.overall.items()]
        whole = {"overall": overall, "reference": study.reference, "conventions": conventions}
        print_json(by_lesion(records) | whole)
        return
    if len(records) > 1:
        _print_overall(study)
    for heading, record in zip(headings, records, strict=True):
        print("\n" * (record is not records[0]) + heading)
        _print_lesion(record, study.reference)
    print_conventions(conventions)


def _print_overall(study: Any) -> None:
    labels = [*study.measurements[0].labels, "all of them"]
    for method, overall in study.overall.items():
        print(f"{method} against {study.reference}: {overall.summary}")
        matches = [*(own[method] for own in study.matches), overall]
        print_table(
            ["lesion", "verdict", "matching dose", "at least", "at most"],
            [
                [label, match.verdict]
                + [
                    f"{x:.3g}" if 0 < x < math.inf else "-"
                    for x in (match.dose or 0, *match.bounds)
                ]
                for label, match in zip(labels, matches, strict=True)
            ],
        )


def _lesion_record(study: Any, index: int) -> dict[str, Any]:
    return place_record(study.measurements[0].lesions[index]) | {
        "points": [
            {"method": row.method, "dose": row.dose} | estimate_records(measurement)[index]
            for row, measurement in zip(study.rows, study.measurements, strict=True)
        ],
        "curves": [
            {"method": method, "exponent": curve.exponent, "fits": curve.fits}
            | {"determined": curve.determined, "doses": len(set(curve.doses))}
            for method, curve in study.curves[index].items()
            if len(set(curve.doses)) > 1
        ],
        "matches": [{"method": m} | asdict(match) for m, match in study.matches[index].items()],
    }


def _print_lesion(record: dict[str, Any], reference: str) -> None:
    for match in record["matches"]:
        print(f"{match['method']} against {reference}: {match['summary']}")
        if match["correlation"]:
            print(
                f"At equal doses their estimates have a correlation of {match['correlation']:.2f}."
            )
    if not record["matches"]:
        print("The table has one method, so there is nothing to match.")
        for point in record["points"]:
            print(f"At the dose {point['dose']:g}: {point['summary']}")
    print_table(
        ["method", "dose", "SNR", "interval", "AUC", "groups", "images"],
        [
            [p["method"], f"{p['dose']:g}", f"{p['snr']:.3f}", f"{p['low']:.3f} to {p['high']:.3f}"]
            + [f"{p['auc']:.3f}", str(p["groups"]["count"])]
            + [f"{p['n_present']} + {p['n_absent']}"]
            for p in record["points"]
        ],
    )
    for curve in record["curves"]:
        print(f"{curve['method']}: {_about_curve(curve)}.")


def _about_curve(curve: dict[str, Any]) -> str:
    if not curve["determined"]:
        return "the signal is seen at too few doses to say how the SNR grows"
    words = f"the fit is SNR ∝ dose^{curve['exponent']:.2f}"
    if curve["doses"] == 2:
        return words + ", but two doses cannot test a power law"
    return words + ("" if curve["fits"] else ", but the estimates do not follow a power law")
