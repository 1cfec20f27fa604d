"""Estimates and their conventions, as `measure`, `compare` and `dose` report them."""

from collections.abc import Mapping, Sequence
from typing import Any

_ESTIMATE_KEYS = (
    *("snr", "low", "high", "plug_in", "auc", "auc_low", "auc_high", "held_out_auc"),
    *("level", "n_present", "n_absent", "channels", "lag_correlation", "summary"),
    *("binormal", "slices"),
)


def estimate_records(measurement: Any) -> list[dict[str, Any]]:
    """One JSON object for each lesion."""
    return [
        _estimate_record(found) | place_record(lesion)
        for found, lesion in zip(measurement.estimates, measurement.lesions, strict=True)
    ]


def _estimate_record(found: Any) -> dict[str, Any]:
    present, absent = found.groups.in_each_class
    groups = {
        "count": found.groups.count,
        "present": present,
        "absent": absent,
        "source": found.groups.source,
        "summary": found.groups.summary,
    }
    plain = {key: getattr(found, key) for key in _ESTIMATE_KEYS}
    return plain | {"groups": groups, "findings": finding_records(found)}


def finding_records(result: Any) -> list[dict[str, Any]]:
    """One JSON object for each finding that an estimate or a comparison allowed."""
    return [{"name": x.name, "cause": x.cause, "images": x.images} for x in result.findings]


def place_record(lesion: Any) -> dict[str, Any]:
    """The keys that say which lesion a record is of."""
    return {"name": lesion.name, "at": lesion.region.centre}


def by_lesion(records: Sequence[dict[str, Any]]) -> dict[str, Any]:
    """One lesion's keys stand at the top; several go in a list."""
    return records[0] if len(records) == 1 else {"lesions": records}


def merged(conventions: Mapping[str, Mapping[str, str]]) -> dict[str, str]:
    """Several conditions' conventions: once where they agree, and otherwise by condition."""
    lines = {}
    for name in next(iter(conventions.values())):
        each = {label: one[name] for label, one in conventions.items()}
        if len(set(each.values())) == 1:
            lines[name] = each.popitem()[1]
        else:
            lines |= {f"{name}, {label}": words for label, words in each.items()}
    return lines


def confidence(level: float, count: int) -> str:
    """How sure `count` intervals at `level` each are, in words."""
    if count == 1:
        return f"{100 * level:.4g}%"
    together = 100 * (1 - count * (1 - level))
    return f"{100 * level:.4g}% each, so that all {count} hold together at {together:.4g}%"
