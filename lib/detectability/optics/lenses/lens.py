"""A lens that is traced from its prescription."""

import math
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np

from ...arrays import Array
from ...errors import InputError, finite, non_negative, number, positive, whole
from .colour import D_LINE, Emission, by_colour, checked_wavelength, mixed_spot, relative_power
from .paraxial import focusing_gap, ray_matrix, reduction
from .pupil import find_edge, find_spot
from .spots import Spot
from .surfaces import Surface
from .tracing import landing_points, propagate

MAX_SURFACES = 200
FIELDS = (0.0, 0.5, 0.7, 1.0)
"""The fractions of the full field at which designers customarily judge a lens."""
FAR = 1e5
"""The distance, in focal lengths, of a screen that stands in for a distant object."""
_SAME_COLOUR = 1e-3  # µm: as much as rounding a wavelength to three figures can move it.


@dataclass(frozen=True, repr=False)
class Lens:
    """Refracting surfaces on one axis, between a flat screen and a flat sensor.

    Args:
        surfaces: The first is the object plane. Its thickness is the working distance, which may
            be inf, and its semi-diameter is the full field, which stops no ray. The last
            thickness reaches the image plane. Exactly one surface is the stop.
        field_angle: The full field of a distant object, in degrees from the axis; 0 if unknown.
        notes: What was assumed in reading the lens from a file.
        wavelength: That at which the indices hold, in µm. The default is the helium d line.

    >>> from detectability import optics
    >>> lens = optics.relay().stopped_to(na=0.025)
    >>> round(lens.focal_length, 2), round(lens.magnification, 3), round(lens.spot(0).collected, 6)
    (100.06, -0.1, 0.000625)
    """

    surfaces: tuple[Surface, ...]
    field_angle: float = 0.0
    notes: tuple[str, ...] = field(default=(), compare=False)
    wavelength: float = D_LINE

    def __post_init__(self) -> None:
        object.__setattr__(self, "surfaces", tuple(self.surfaces))
        object.__setattr__(self, "field_angle", non_negative("field_angle", self.field_angle))
        object.__setattr__(self, "wavelength", checked_wavelength(self.wavelength))
        if self.field_angle >= 90:
            raise InputError(f"field_angle must be under 90 degrees, but is {self.field_angle:g}")
        _check_prescription(self.surfaces)

    def __repr__(self) -> str:
        return f"Lens({len(self.surfaces)} surfaces, object at {self.object_distance:g} mm)"

    @property
    def blur(self) -> float:
        """Gaussian blur beyond the rays' own spread: none. See `IdealLens`."""
        return 0.0

    @property
    def object_distance(self) -> float:
        """From the screen to the first surface, in mm."""
        return self.surfaces[0].thickness

    @property
    def image_distance(self) -> float:
        """From the last surface to the sensor, in mm."""
        return self.surfaces[-1].thickness

    @property
    def full_field(self) -> float:
        """The radius of the screen in mm, or 0 if the prescription gives none."""
        radius = self.surfaces[0].semi_diameter
        return radius if radius < math.inf else 0.0

    @property
    def stop(self) -> int:
        """The stop's place in `surfaces`."""
        return [surface.stop for surface in self.surfaces].index(True)

    @property
    def focal_length(self) -> float:
        """The paraxial effective focal length in mm: one over the power."""
        power = -ray_matrix(self.surfaces)[2]
        if abs(power) < 1e-15:
            raise InputError("the lens has no power, so it has no focal length")
        return 1 / power

    @property
    def magnification(self) -> float:
        """The paraxial magnification at the object's own focus; 0 for a distant object."""
        if self.object_distance == math.inf:
            return 0.0
        inverse = reduction(self.surfaces)
        if abs(inverse) < 1e-12:
            raise InputError("the object lies at the lens's focus, so its image is at infinity")
        return 1 / inverse

    @cached_property
    def na(self) -> float:
        """The numerical aperture on the screen's side: n sin θ of the widest real axial ray."""
        return self.surfaces[0].index * math.sqrt(self.spot(0.0).collected)

    @property
    def f_number(self) -> float:
        """The focal length over the diameter of the widest axial beam from a distant object.

        This is the number that is marked on a lens. Near a screen, it works at |m| / (2 NA).
        """
        focal_length = abs(self.focal_length)
        far = self.with_surface(0, thickness=FAR * focal_length)
        return 1 / (2 * FAR * math.sqrt(far.spot(0.0).collected))

    def summary(self) -> dict[str, float | None]:
        """The main figures, in mm. Those that need a screen are None for a distant object."""
        near = self.object_distance < math.inf
        return {
            "focal_length": self.focal_length,
            "magnification": self.magnification if near else None,
            "na": self.na if near else None,
            "object_distance": self.object_distance if near else None,
            "image_distance": self.image_distance,
            "full_field": self.full_field if near else None,
        }

    def trace(self, points: Any, cosines: Any) -> Array:
        """Landing points [ray, 2] in mm, NaN where a ray is stopped.

        Args:
            points: Where the rays leave the screen, in mm, [ray, 2].
            cosines: Their direction cosines (L, M), [ray, 2].
        """
        return landing_points(self._near(), *checked_rays(points, cosines))

    def paths(self, points: Any, cosines: Any) -> Array:
        """(x, y, z) of rays on each surface and on the sensor, [ray, surface, 3]; NaN if stopped.

        Args:
            points: Where the rays leave the screen, at z = 0, in mm, [ray, 2].
            cosines: Their direction cosines (L, M), [ray, 2].
        """
        points, cosines = checked_rays(points, cosines)
        flat = np.zeros(len(points))
        path = [np.vstack([points.T, flat])]
        rays = propagate(self._near(), points.T, cosines.T, path)
        places = np.array([*path, np.vstack([rays.points, flat])]).transpose(2, 0, 1)
        places[:, 1:, 2] += np.cumsum([surface.thickness for surface in self.surfaces])
        return np.where(rays.fill[:, None, None] <= 1, places, np.nan)

    def spot(self, height: float = 0.0, fineness: int = 1) -> Spot:
        """The image of a point of the screen, from rays on 8 rings and 48 arms of its pupil.

        Args:
            height: The point's distance from the axis, along y, in mm.
            fineness: Multiplies both counts. At 1, the spot's size is right to about 0.1%.
        """
        height, fineness = number("height", height), whole("fineness", fineness, 1, 32)
        spot = find_spot(self._near(), height, fineness)
        if spot is None:
            raise self._dark(height)
        return spot

    def pupil(self, height: float = 0.0) -> Array:
        """The edge of the patch of direction cosines that passes the lens, [point, 2].

        Args:
            height: How far from the axis the light starts, along y, in mm.
        """
        pupil = find_edge(self._near(), number("height", height), 90)
        if pupil is None:
            raise self._dark(height)
        half = (pupil[0] + pupil[1]).T
        return np.concatenate([half, half[::-1] * (-1, 1), half[:1]])

    def with_surface(self, place: int, **changes: Any) -> "Lens":
        """This lens with one surface changed, as in `with_surface(3, radius=120.0)`.

        Args:
            place: The surface's place in `surfaces`; 0 is the screen.
            **changes: New values for any arguments of `Surface`. A new `index` or `abbe` makes
                it another glass, which no longer follows its catalogue.
        """
        if changes.keys() & {"index", "abbe"}:
            changes = {"glass": None, "anomaly": 0.0} | changes
        surfaces = list(self.surfaces)
        place = whole("place", place, -len(surfaces), len(surfaces) - 1)
        surfaces[place] = replace(surfaces[place], **changes)
        return replace(self, surfaces=tuple(surfaces))

    def at_wavelength(self, wavelength: float) -> "Lens":
        """This lens in light of another colour: the same glass and the same distances.

        A catalogue's glass follows its own curve. One known by its Abbe number and its `anomaly`
        follows Conrady's formula, from 0.365 to 1.014 µm. One with neither is refused.

        Args:
            wavelength: In µm.

        >>> from detectability import optics
        >>> round(optics.relay().at_wavelength(0.4861).surfaces[1].index, 4)
        1.6901
        """
        new, old = checked_wavelength(wavelength), self.wavelength
        surfaces = list(self.surfaces)
        for place, surface in enumerate(surfaces if new != old else ()):
            if surface.index == 1:
                continue
            if surface.glass:
                index = surface.index + surface.glass(new) - surface.glass(old)
            elif surface.abbe:
                ratio = relative_power(surface.abbe, new, surface.anomaly)
                ratio /= relative_power(surface.abbe, old, surface.anomaly)
                index = 1 + (surface.index - 1) * ratio
            elif abs(new - old) <= _SAME_COLOUR:
                continue
            else:
                raise InputError(
                    f"the glass behind surface {place} has an index only at {old:.4g} µm, and none "
                    f"at {new:g} µm; give its Abbe number (a table's column abbe) or a catalogue"
                )
            surfaces[place] = replace(surface, index=index)
        return replace(self, surfaces=tuple(surfaces), wavelength=new)

    def stopped_to(self, na: float) -> "Lens":
        """This lens with its stop set to another size. The sensor stays put.

        Args:
            na: The numerical aperture to pass, on the screen's side.
        """
        sine = positive("na", na) / self.surfaces[0].index
        opened = self.with_surface(self.stop, semi_diameter=1e9)
        height = abs(opened.paths([[0, 0]], [[0, min(sine, 1)]])[0, self.stop, 1])
        if np.isnan(height):
            raise InputError(
                f"`na` is {na:g}, an aperture that this lens cannot reach: "
                f"with its stop wide open it passes {opened.na:.4g}"
            )
        return self.with_surface(self.stop, semi_diameter=height)

    def defocused(self, shift: float) -> "Lens":
        """This lens with the sensor, and any flat window before it, moved.

        Args:
            shift: How far away from the lens, in mm.
        """
        place = focusing_gap(self.surfaces)
        gap = self.surfaces[place].thickness + number("shift", shift)
        if gap < 0:
            raise InputError(
                f"a defocus of {shift:g} mm puts the sensor {-gap:g} mm inside the lens"
            )
        return self.with_surface(place, thickness=gap)

    def defocus_from(self, other: "Lens") -> float:
        """How much further from the lens the sensor lies here than in `other`, in mm.

        Args:
            other: The same lens, at another focus.
        """
        place = focusing_gap(self.surfaces)
        return self.surfaces[place].thickness - other.surfaces[place].thickness

    def focused(self, heights: Any = None, emission: Emission = None) -> "Lens":
        """This lens with the sensor where the mean of rms² over `heights` is least.

        That is the designer's best focus. `focused_for_task` finds an observer's.

        Args:
            heights: In mm on the screen. By default they are 0, 0.5, 0.7 and 1 of the full field,
                less any that no light leaves.
            emission: The colours to focus for, as a `Screen` has them. By default, the lens's own.
        """
        colours, spots = by_colour(self, emission), []
        if heights is None:
            spots.append(mixed_spot(colours, 0.0))
            for height in sorted({share * self.full_field for share in FIELDS} - {0.0}):
                with suppress(InputError):
                    spots.append(mixed_spot(colours, height))
        else:
            spots += [mixed_spot(colours, height) for height in finite("heights", heights).ravel()]
        # Rays are straight, so rms² is a parabola in the shift.
        linear = quadratic = 0.0
        for spot in spots:
            slopes = spot.slopes - spot.weights @ spot.slopes
            linear += spot.weights @ np.sum(slopes * (spot.points - spot.centroid), axis=1)
            quadratic += spot.weights @ np.sum(slopes**2, axis=1)
        if not quadratic > 0:
            raise InputError("there is no best focus: it needs a height, and rays that converge")
        if self.surfaces[focusing_gap(self.surfaces)].thickness < linear / quadratic:
            raise InputError(
                "the lens forms no real image: its best focus lies inside or before it"
            )
        return self.defocused(-linear / quadratic)

    def at_magnification(self, magnification: float, emission: Emission = None) -> "Lens":
        """This lens with the screen moved to give `magnification`, and the sensor at best focus.

        The stop and the full field stay as they are, so the numerical aperture changes.

        Args:
            magnification: The paraxial one, at the lens's wavelength; negative if inverted.
            emission: The colours to focus for, as a `Screen` has them. By default, the lens's own.
        """
        wanted = checked_magnification(magnification)
        a, b, c, d = ray_matrix(self.surfaces)
        reduced = (d - 1 / wanted) * self.focal_length
        shift = -(a * reduced + b) * wanted * self.surfaces[-1].index - self.image_distance
        room = self.surfaces[focusing_gap(self.surfaces)].thickness
        if not (0 < reduced < 1e11 and -room <= shift < 1e11):
            raise InputError(
                f"this lens forms no real image of a screen at a magnification of {wanted:g}"
                + ("; an inverted image has a negative magnification" if wanted > 0 else "")
            )
        moved = self.with_surface(0, thickness=reduced * self.surfaces[0].index)
        if self.field_angle and not self.full_field:
            radius = (
                math.tan(math.radians(self.field_angle)) * self.surfaces[0].index / (c * wanted)
            )
            moved = moved.with_surface(0, semi_diameter=abs(radius))
        return moved.defocused(shift).focused(emission=emission)

    def _dark(self, height: float) -> InputError:
        known = f"; its full field is {self.full_field:g} mm" if self.full_field else ""
        return InputError(f"no light from the height {height:g} mm passes the lens{known}")

    def _near(self) -> tuple[Surface, ...]:
        """The surfaces, provided that there is a screen for rays to start from."""
        if self.object_distance == math.inf:
            raise InputError(
                "this lens is set for a distant object; to image a screen it needs a "
                "magnification, such as at_magnification(-0.1)"
            )
        return self.surfaces


def checked_magnification(value: Any) -> float:
    """`value` as a number other than 0."""
    found = number("magnification", value)
    if found == 0:
        raise InputError("`magnification` must not be 0; -0.1 is a tenth of the size, inverted")
    return found


def checked_rays(points: Any, cosines: Any) -> tuple[Array, Array]:
    """Starting points and direction cosines, each [ray, 2]."""
    starts, aims = finite("points", points), finite("cosines", cosines)
    if starts.ndim != 2 or starts.shape[1] != 2 or aims.shape != starts.shape:
        raise InputError(
            f"points and cosines must both have shape [ray, 2], not {starts.shape} and {aims.shape}"
        )
    sines = np.einsum("ij,ij->i", aims, aims)
    if sines.max(initial=0) > 1 + 1e-12:
        ray = np.argmax(sines)
        raise InputError(f"cosines must have L² + M² ≤ 1, but ray {ray} has {sines[ray]:g}")
    return starts, aims


def _check_prescription(surfaces: Sequence[Surface]) -> None:
    if not 2 <= len(surfaces) <= MAX_SURFACES:
        raise InputError(
            f"a lens must have from 2 to {MAX_SURFACES} surfaces, the object plane among them, "
            f"but this has {len(surfaces)}"
        )
    if not all(isinstance(surface, Surface) for surface in surfaces):
        raise InputError("surfaces must hold only optics.Surface objects")
    stops = [place for place, surface in enumerate(surfaces) if surface.stop]
    if len(stops) != 1:
        found = f"surfaces {', '.join(map(str, stops))} are stops" if stops else "this has no stop"
        raise InputError(f"a lens must have exactly one stop, but {found}")
    screen = surfaces[0]
    if screen.stop or screen.radius < math.inf or screen.aspheric:
        raise InputError("surface 0 is the object plane: it must be flat, and cannot be the stop")
    if screen.thickness < 0:
        raise InputError(f"the object's distance must not be negative, but is {screen.thickness:g}")
    for place, surface in enumerate(surfaces[1:], start=1):
        if math.isinf(surface.thickness):
            raise InputError(f"surface {place} has an infinite thickness; only the object's may be")
        if surface.semi_diameter < 1e-9:
            raise InputError(f"surface {place} has no opening; semi_diameter inf sets no limit")
    if surfaces[stops[0]].semi_diameter == math.inf:
        raise InputError(f"the stop, surface {stops[0]}, must have a finite semi_diameter")
    if not all(abs(term) < 1e100 for term in ray_matrix(surfaces)):
        raise InputError("the lens's radii and thicknesses are too extreme to trace")
