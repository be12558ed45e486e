"""Compute a chart's coordinates. They are percentages of the plot, so the SVG stretches while its text stays sharp."""

from collections.abc import Sequence
from dataclasses import dataclass
from math import floor, log10

Band = tuple[float, float]


@dataclass(frozen=True)
class Dot:
    x: float
    y: float
    value: float
    label: str
    is_unusual: bool = False


@dataclass(frozen=True)
class Chart:
    dots: Sequence[Dot]
    ticks: Sequence[tuple[float, float]]
    """The height and the value of each grid line."""
    band: str = ""
    """The points of a polygon."""

    @property
    def line(self) -> str:
        return " ".join(f"{dot.x},{dot.y}" for dot in self.dots)


def chart(
    points: Sequence[tuple[str, float]],
    bands: Sequence[Band | None] = (),
    *,
    top: float | None = None,
    bottom: float = 0,
) -> Chart:
    """Plot labelled values, evenly spaced. Each band is the range expected of its value."""
    bands = bands or [None] * len(points)
    top = top or round_up(max([*(value for _, value in points), *(band[1] for band in bands if band)], default=0))

    def height(value: float) -> float:
        return round(100 - 100 * (min(max(value, bottom), top) - bottom) / (top - bottom), 2)

    step = 100 / max(len(points), 1)
    dots, upper, lower = [], [], []
    for position, ((label, value), band) in enumerate(zip(points, bands, strict=True)):
        is_unusual = band is not None and not band[0] <= value <= band[1]
        dots.append(Dot(round((position + 0.5) * step, 2), height(value), value, label, is_unusual))
        if band:
            for edge in (position * step, (position + 1) * step):
                lower.append(f"{edge:.2f},{height(band[0])}")
                upper.append(f"{edge:.2f},{height(band[1])}")
    ticks = [(height(value), value) for value in (bottom, (bottom + top) / 2, top)]
    return Chart(dots, ticks, " ".join([*upper, *reversed(lower)]))


def chart_any_scale(points: Sequence[tuple[str, float]], bands: Sequence[Band | None]) -> Chart:
    """Plot values that may be tiny or negative. A band that dwarfs them is cut off."""
    values = [value for _, value in points]
    largest = max(map(abs, values))
    widest = max((abs(edge) for band in bands if band for edge in band), default=0)
    size = max(largest, min(widest, 3 * largest or widest)) or 2
    unit = 10.0 ** min(floor(log10(max(size, 1e-9))), 0)
    top = round_up(size / unit) * unit
    return chart(points, bands, top=top, bottom=-top if min(values) < 0 else 0)


def round_up(value: float) -> int:
    """Round up to a number that suits the top of a scale: a round one, whose half is a whole number."""
    if value <= 10:
        return next(top for top in (2, 4, 6, 8, 10) if top >= value)
    unit = 10 ** (floor(log10(value)) - 1)
    return int(next(top * unit for top in (10, 12, 16, 20, 30, 40, 50, 60, 80, 100) if top * unit >= value))
