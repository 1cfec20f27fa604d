"""The lesions and the observer for which a phantom is judged."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from ...arrays import Array
from ...errors import InputError, fraction, number, positive, positives
from ...objects import Nodule
from ...objects.signals import MAX_EXPONENT
from ...studies import eye_filter
from ...studies.fourier.snr import BURGESS
from ...typed import numbers

_DIAMETERS = 2.0, 3.0, 5.0, 7.0, 10.0
_MAX_DIAMETERS = 50


@dataclass(frozen=True)
class PhantomTask:
    r"""The lesions and the observer for `measure_phantom`.

    Args:
        diameter: That of the lesion in the conclusion and the table, in mm.
        diameters: Those of the curves, in mm, to which `diameter` is added. By default 2, 3, 5, 7
            and 10.
        contrast: The lesion's, in the images' units. By default, that of each rod.
        threshold: The $d'$ of the contrast-detail curve.
        eye: An eye filter $f^a \exp(-b f^c)$, with $f$ in cycles per degree: "burgess", or the
            numbers $a, b, c$. By default there is none.
        distance: From the eye to the display, in mm. By default 500.
        magnification: The size on the display over the true size. By default 1.
        level: The confidence of each interval.
        profile: The exponent of the lesion, which is an `objects.Nodule`. The default, 0, makes it
            a disk, and 1 is the task of imQuest.
    """

    diameter: float = 10.0
    diameters: Any = None
    contrast: float | None = None
    threshold: float = 2.0
    eye: Any = None
    distance: float | None = None
    magnification: float | None = None
    level: float = 0.95
    profile: float | None = None

    def __post_init__(self) -> None:
        fraction("level", self.level)
        positive("threshold", self.threshold)
        if self.contrast is not None and not number("contrast", self.contrast):
            raise InputError("`contrast` must not be zero")
        if len(self.sizes) > _MAX_DIAMETERS:
            raise InputError(f"`diameters` has over {_MAX_DIAMETERS} values, which is the limit")
        if self.profile is not None and not 0 <= number("profile", self.profile) <= MAX_EXPONENT:
            raise InputError(f"`profile` must be from 0 to {MAX_EXPONENT}, but is {self.profile:g}")
        self.eye_filter()

    def lesion(self, diameter: float, contrast: float) -> Nodule:
        """The lesion, with this task's profile.

        Args:
            diameter: In mm.
            contrast: Its peak, in the images' units.
        """
        return Nodule(diameter, contrast, self.profile or 0.0)

    @property
    def sizes(self) -> list[float]:
        """All the diameters, in ascending order."""
        given = _DIAMETERS if self.diameters is None else numbers("diameters", self.diameters)
        return sorted(
            {positive("diameter", self.diameter), *positives("diameters", given).tolist()}
        )

    def eye_filter(self) -> tuple[Callable[[Array], Array] | None, str]:
        """The eye filter, if there is one, and its settings in words."""
        named = str(self.eye).strip().casefold()
        if named == "none":
            if (self.distance, self.magnification) != (None, None):
                raise InputError("`distance` and `magnification` need an eye filter: `eye=burgess`")
            return None, "none"
        form = (
            BURGESS if named == "burgess" else () if named.isalpha() else numbers("eye", self.eye)
        )
        if len(form) != 3 or min(form) < 0:
            raise InputError(
                f"`eye` must be burgess, or three numbers as in 1.5,0.98,0.68, not {named!r}"
            )
        distance = 500.0 if self.distance is None else self.distance
        magnification = 1.0 if self.magnification is None else self.magnification
        return eye_filter(distance, magnification, form), (
            "f^{:g} exp(−{:g} f^{:g}), f in cycles per degree; ".format(*form)
            + f"seen from {distance:g} mm, at {magnification:g} times life size"
        )
