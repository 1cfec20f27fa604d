"""Groups from a table or from DICOM headers give what the same labels give to arrays."""

import re

import numpy as np
import pytest

from detectability import channels, studies
from image_files import refusal_of, result_of, saved
from saved_images import dataset

RNG = np.random.default_rng(0)
PATIENT = RNG.permutation(np.repeat(np.arange(6), 4))
STACKS = np.rint(
    500 + RNG.normal(0, 6, (2, 6, 12, 12))[:, PATIENT] + RNG.normal(0, 20, (2, 24, 12, 12))
)
STACKS[0, :, 5:8, 5:8] += 30
GROUPS = PATIENT, PATIENT + 6
LOOK = ("--width", 4, "--count", 2)
BANK = channels.laguerre_gauss(2, width=4)
EXPECTED = studies.estimate(*STACKS, BANK, groups=GROUPS)


def assert_same(found, expected=EXPECTED):
    assert (found["low"], found["high"]) == pytest.approx((expected.low, expected.high))
    assert found["groups"]["count"] == expected.groups.count


def table(folder, rows, header="file,image,group"):
    path = folder / "groups.csv"
    path.write_text("\n".join([header, *rows]), "utf-8")
    return path


def rows_of(*names):
    pairs = zip(names, GROUPS * 2, strict=False)
    return [f"{name},{k},Zoë {label}" for name, own in pairs for k, label in enumerate(own)]


@pytest.fixture
def pair(tmp_path):
    return saved(tmp_path, p=STACKS[0], a=STACKS[1])


PLAIN = "\n".join(["file,image,group", *rows_of("p.npy", "a.npy"), ""])
SAVED = {
    "plain": PLAIN.encode(),
    "Excel's UTF-8": PLAIN.replace("\n", "\r\n").encode("utf-8-sig"),
    "Excel's semicolons": PLAIN.replace(",", ";").encode("cp1252"),
    "Excel's Unicode text": PLAIN.replace(",", "\t").encode("utf-16"),
    "a title, and empty rows": f"Our patients,,\n,,\n{PLAIN},,\n".encode(),
    "quoted, with other titles": re.sub(r"([^,\n]+)", r'"\1"', PLAIN)
    .replace("file", "File Name")
    .encode(),
    "numbers with decimals": re.sub(r",(\d+),", r",\1.00,", PLAIN).encode(),
    "Windows paths": PLAIN.replace("p.npy", ".\\p.npy").encode(),
    "numbers for labels": PLAIN.replace("Zoë ", "").replace(",1\n", ",001.0\n", 2).encode(),
    "labels in either case": PLAIN.replace("Zoë 1\n", "ZOË 1 \n", 2).encode(),
}


@pytest.mark.parametrize("form", SAVED)
def test_the_table_reads_the_same_however_it_is_saved(command, tmp_path, pair, form):
    (tmp_path / "groups.csv").write_bytes(SAVED[form])
    assert_same(result_of(command, "measure", *pair, *LOOK, "--groups", tmp_path / "groups.csv"))


def test_a_row_may_name_an_array_a_file_or_a_folder(command, tmp_path):
    np.savez(tmp_path / "both.npz", p=STACKS[0], a=STACKS[1])
    sources = [f"{tmp_path}/both.npz::{name}" for name in "pa"]
    groups = table(tmp_path, rows_of("both.npz::p", "both.npz::a"))
    assert_same(result_of(command, "measure", *sources, *LOOK, "--groups", groups))

    for side, k in np.ndindex(2, 24):
        (tmp_path / "pa"[side]).mkdir(exist_ok=True)
        np.save(tmp_path / "pa"[side] / f"{k}.npy", STACKS[side, k])
    rows = [f"{'pa'[side]}/{k}.npy,{GROUPS[side][k]}" for side, k in np.ndindex(2, 24)]
    folders = tmp_path / "p", tmp_path / "a"
    # The row of a folder serves the one file that has no row of its own.
    groups = table(tmp_path, [f"p,{PATIENT[0]}", *rows[1:]], "file,group")
    assert_same(result_of(command, "measure", *folders, *LOOK, "--groups", groups))


def test_the_groups_follow_the_chosen_slices_and_places(command, tmp_path):
    (wide,) = saved(tmp_path, x=np.concatenate([STACKS[0], STACKS[1], STACKS[1, :, ::-1]], axis=2))
    places = ("--at", "6,6", "--size", 12, "--absent-at", "6,18", "--absent-at", "6,30")
    groups = ("--groups", table(tmp_path, rows_of("x.npy")))
    found = result_of(command, "measure", wide, *LOOK, *places, "--slices", "3:", *groups)
    absent = np.vstack([STACKS[1, 3:], STACKS[1, 3:, ::-1]])
    labels = PATIENT[3:], np.tile(PATIENT[3:], 2)
    assert_same(found, studies.estimate(STACKS[0, 3:], absent, BANK, groups=labels))


def test_in_an_array_of_volumes_an_image_is_a_volume(command, tmp_path):
    volumes = np.stack([STACKS, STACKS + RNG.normal(0, 20, STACKS.shape)], axis=2)
    paths, groups = (
        saved(tmp_path, p=volumes[0], a=volumes[1]),
        table(tmp_path, rows_of("p.npy", "a.npy")),
    )
    found = result_of(command, "measure", *paths, *LOOK, "--groups", groups)
    assert_same(found, studies.estimate(*volumes, BANK, groups=GROUPS))


def test_one_table_serves_a_comparison_and_a_dose_study(command, tmp_path):
    noise = np.random.default_rng(1).normal(0, 8, (2, *STACKS.shape))
    stacks = [*STACKS, *(STACKS + noise[0]), *(STACKS + 2 * noise[1])]
    paths = saved(tmp_path, **dict(zip("paqbrc", stacks, strict=True)))
    rows = rows_of("p.npy", "a.npy", "q.npy", "b.npy") + rows_of("r.npy", "c.npy")
    options = (*LOOK, "--groups", table(tmp_path, rows))
    found = result_of(command, "compare", *paths[:4], *options, "--paired")
    second = studies.estimate(*stacks[2:4], BANK, groups=GROUPS)
    expected = studies.compare(EXPECTED, second, paired=True)
    assert (found["low"], found["high"]) == pytest.approx((expected.low, expected.high))

    doses = tmp_path / "doses.csv"
    doses.write_text(
        "method,dose,present,absent\nA,9,p.npy,a.npy\nB,9,q.npy,b.npy\nB,3,r.npy,c.npy"
    )
    points = result_of(command, "dose", doses, *options)["points"]
    assert [point["groups"]["count"] for point in points] == [12] * 3
    assert "At every dose, 12 groups" in command("dose", doses, *options)[1]


@pytest.mark.parametrize("named", [6, 3])
def test_dicom_patients_are_the_groups_if_there_are_four(command, tmp_path, named):
    for side, k in np.ndindex(2, 24):
        (tmp_path / "pa"[side]).mkdir(exist_ok=True)
        tags = {"PatientID": f"{side}-{PATIENT[k] % named}", "InstanceNumber": k}
        one = dataset(STACKS[side, k], SeriesInstanceUID=f"1.{side}", **tags)
        one.save_as(tmp_path / "pa"[side] / f"{k}.dcm", enforce_file_format=True)
    found = result_of(command, "measure", tmp_path / "p", tmp_path / "a", *LOOK)
    assert_same(found, EXPECTED if named == 6 else studies.estimate(*STACKS, BANK))
    assert ("the patients" if named == 6 else "3 + 3 patients") in found["conventions"]["groups"]


ROWS = rows_of("p.npy", "a.npy")


@pytest.mark.parametrize(
    ("rows", "words"),
    [
        (ROWS[:-1], "image 23 of .*a.npy is not listed in .*groups.csv"),
        ([*ROWS, "p.npy,0,another"], "line 50: an earlier row puts p.npy in another group"),
        ([*ROWS, "p.npy,24,"], "line 50: group is empty"),
        ([*ROWS, "p.npy,24,NA"], "line 50: group is NA"),
        ([*ROWS, "p.npy,2.5,x"], "line 50: image must be a whole number"),
        ([*ROWS, "p.npy,24,#N/A"], "line 50: group is #N/A"),
        (["p.npy,,1", "a.npy,,2"], "too few groups"),
    ],
)
def test_a_bad_table_is_explained(command, tmp_path, pair, rows, words):
    message = refusal_of(command, "measure", *pair, *LOOK, "--groups", table(tmp_path, rows))
    assert re.search(words, message)


def test_a_plan_says_that_it_counts_independent_groups(command):
    assert "independent groups" in command("plan", "--snr", 1.5, "--half-width", 0.3)[1]
