"""`detectability pwls`: the SNR against β for the user's own system matrix."""

from dataclasses import asdict
from typing import Annotated, Any

import typer

from .options import OBSERVER, Channels, Count, Json, Plot, Scale, Width, option
from .output import print_conventions, print_json, print_table, progress_bar, save_plot

app = typer.Typer()

_IMAGE, _SWEEP, _TASK = "Image", "Sweep", "Signal and background"
_NOISE = "Noise (a SOURCE is a name in FILE, another file, OTHER::NAME, or a number)"


@app.command()
def pwls(
    file: Annotated[
        str, typer.Argument(help="The system matrix: .npz, .mtx or .mat. FILE::NAME chooses one.")
    ],
    shape: Annotated[str, option(_IMAGE, "The image's shape.", "ROWS,COLS")],
    order: Annotated[
        str, option(_IMAGE, "Pixels run by rows (C, NumPy) or by columns (F, MATLAB).", "C|F")
    ],
    pixel: Annotated[float, option(_IMAGE, "The width of the pixels.", "MM")] = 1.0,
    support: Annotated[
        str | None, option(_IMAGE, "A mask of the pixels to reconstruct.", "SOURCE")
    ] = None,
    variance: Annotated[str | None, option(_NOISE, "Each ray's variance.", "SOURCE")] = None,
    weights: Annotated[str | None, option(_NOISE, "Or one over it.", "SOURCE")] = None,
    transmitted: Annotated[
        str | None, option(_NOISE, "Or, in CT, each ray's mean count.", "SOURCE")
    ] = None,
    object: Annotated[
        str | None, option(_NOISE, "Or an object, whose projections are mean counts.", "SOURCE")
    ] = None,
    scatter: Annotated[
        str | None, option(_NOISE, "Mean counts a ray, added to the object's.", "SOURCE")
    ] = None,
    randoms: Annotated[str | None, option(_NOISE, "Likewise.", "SOURCE")] = None,
    ray_order: Annotated[
        str | None, option(_NOISE, "How to flatten a sinogram, if not by --order.", "C|F")
    ] = None,
    values: Annotated[
        str | None, option(_SWEEP, "Values of beta, over F_jj. Default: 0.01 to 1000.", "A,B,...")
    ] = None,
    absolute: Annotated[
        bool, option(_SWEEP, "The values are beta itself.", "", "--absolute")
    ] = False,
    weighting: Annotated[
        str, option(_SWEEP, "noise, as scanners weight the fit, or total.", "KIND")
    ] = "noise",
    at: Annotated[
        str | None, option(_TASK, "The signal's centre, from 0. Default: the middle.", "ROW,COL")
    ] = None,
    sigma: Annotated[
        float | None,
        option(_TASK, "The Gaussian signal's sigma; 0 is one pixel. Default: --pixel.", "MM"),
    ] = None,
    amplitude: Annotated[float, option(_TASK, "Its peak, in the object's units.", "X")] = 1.0,
    background_sd: Annotated[
        float | None, option(_TASK, "A random background's sd, in those units.", "X")
    ] = None,
    background_fwhm: Annotated[
        float | None, option(_TASK, "The FWHM of its autocorrelation.", "MM")
    ] = None,
    channels: Channels = "dense-dog",
    count: Count = None,
    width: Width = None,
    scale: Scale = None,
    internal_noise: Annotated[
        float, option(OBSERVER, "As a share of each channel's variance.", "X")
    ] = 0.0,
    json: Json = False,
    plot: Plot = None,
) -> None:
    """Find the SNR against the penalty's weight, beta, for your scanner's system matrix.

    Images are made by penalised weighted least squares. The task is to find a Gaussian lesion.

    Example: detectability pwls scan.mat --shape 24,20 --order F --weights w --plot snr.png
    """
    from .. import files, plots, tomography, typed

    betas = None if values is None else typed.numbers("values", values)
    with progress_bar("Solving") as progress:
        scan = files.read_scan(
            file,
            shape,
            order,
            variance=variance,
            weights=weights,
            transmitted=transmitted,
            object=object,
            scatter=scatter,
            randoms=randoms,
            support=support,
            ray_order=ray_order,
            pixel=pixel,
        )
        sigma = pixel if sigma is None else sigma
        task = tomography.spot_task(sigma, amplitude, background_sd, background_fwhm)
        chosen = files.named_channels(channels, scan.grid, at, count, width, scale)
        place, profiles = chosen.at, chosen.profiles
        tuning = tomography.tune_beta(
            scan, task, profiles, betas, place, weighting, internal_noise, absolute, progress
        )
    save_plot(plot, lambda: plots.tuning_figure(tuning))
    texture = task.background and f"Gaussian, sd {background_sd:g}, FWHM {background_fwhm:g} mm"
    conventions = {
        "scan": f"{scan.variance.size:,} rays; {scan.support.sum():,} pixels of {pixel:g} mm, in "
        f"an image of {scan.grid.shape[0]} × {scan.grid.shape[1]}, order {order.upper()}",
        "signal": f"sigma {sigma:g} mm, peak {amplitude:g}, at {place[0]:g},{place[1]:g}",
        "background": f"{texture}; {weighting} weighting" if texture else "known exactly",
        "channels": chosen.name,
        "internal noise": f"{internal_noise:g}",
    }
    if json:
        result: dict[str, Any] = asdict(tuning.values)
        result |= {key: asdict(getattr(tuning, key)) for key in ("low", "top", "high")}
        keys = ("top_at_end", "ideal", "ratio", "curvature", "at", "notes", "advice")
        print_json(
            result | {key: getattr(tuning, key) for key in keys} | {"conventions": conventions}
        )
        return
    print_table(*tuning.table())
    print_table(*tuning.range_table())
    print(f"The ideal observer's SNR is {tuning.ideal:#.4g}, and F_jj is {tuning.curvature:.4g}.")
    for note in filter(None, (*tuning.notes, tuning.advice)):
        print(note)
    print_conventions(conventions)
