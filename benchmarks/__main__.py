"""Time the library beside its baselines, and print the tables of the book's Speed page."""

import argparse
from importlib import import_module

from .report import hardware, print_table

# Each name is a module with a `rows` function. Only those asked for are imported.
TABLES = {
    "comparisons": (
        "sweep",
        "snr_map",
        "osem",
        "ct",
        "lumpy",
        "rays",
        "cascade",
        "interval",
        "readers",
        "dicom",
        "phantom",
    ),
    "growth": ("growth_local", "growth_exact", "growth_stacks"),
    "waits": ("start", "sliders"),
}


def main() -> None:
    everything = [name for names in TABLES.values() for name in names]
    choices = ", ".join([*TABLES, *everything])
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    parser.add_argument("names", nargs="*", help=f"by default, all. Choose from {choices}")
    chosen = set(parser.parse_args().names or TABLES)
    if unknown := chosen - {*TABLES, *everything}:
        parser.error(f"no benchmark is called {', '.join(sorted(unknown))}; choose from {choices}")

    print(hardware())
    for title, names in TABLES.items():
        wanted = (name for name in names if chosen & {title, name})
        print_table(row for name in wanted for row in import_module(f".{name}", __package__).rows())


main()
