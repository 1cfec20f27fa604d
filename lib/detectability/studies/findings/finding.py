"""What a finding is, how often one may be false, and when it stops the run."""

from collections.abc import Iterable, Sequence
from typing import Any

from ...errors import InputError, one_of

NAMES = (
    "repeats",
    "outlier",
    "no-lesion",
    "drift",
    "misaligned",
    "unstated-groups",
    "learned-channel",
)
BUDGET = 3e-3
"""The largest fraction of sound studies that all the findings together are to stop."""

FALSE_ALARM = BUDGET / len(NAMES)
"""Each test's part of that budget."""

Allowed = str | Iterable[str] | None
"""The names of the findings that are not to stop the run."""


class Finding(str):
    """A fault that the images seem to have. As text it is its name, so `"drift" in findings` works.

    Args:
        name: One of "repeats", "outlier", "no-lesion", "drift", "misaligned", "unstated-groups" and
            "learned-channel".
        cause: What was seen, in words.
        advice: What to do about it. It ends with the case in which the finding may be allowed.
        images: The names of the images that it concerns; none if it concerns a whole class.
    """

    name: str
    cause: str
    advice: str
    images: list[str]

    def __new__(
        cls, name: str, cause: str = "", advice: str = "", images: Sequence[str] = ()
    ) -> "Finding":
        finding = super().__new__(cls, name)
        finding.name = str(name)
        finding.cause = cause
        finding.advice = advice
        finding.images = list(images)
        return finding


def allowed_names(allow: Any) -> list[str]:
    """The names in `allow`, which is one name or a list. Commas or semicolons may part them too."""
    given = allow if isinstance(allow, Iterable) and not isinstance(allow, str) else [allow or ""]
    words = " ".join(map(str, given)).replace(",", " ").replace(";", " ").split()
    return [one_of("allow", word, NAMES) for word in words]


def stop_unless_allowed(findings: Sequence[Finding], allowed: Sequence[str]) -> None:
    """Raise one error, which gives every finding that is not `allowed`."""
    causes = [
        f"Finding “{one.name}”: {one.cause}. {one.advice}, say `allow='{one.name}'`."
        for one in findings
        if one.name not in allowed
    ]
    if causes:
        raise InputError(" ".join(causes))


def passed_on(findings: Sequence[Finding], where: str = "") -> str:
    """The findings that were allowed `where` they were made, as sentences to follow a result."""
    return "".join(f" The finding “{x.name}” was allowed{where}: {x.cause}." for x in findings)
