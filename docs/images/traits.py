"""Draw traits.svg, the figure of docs/traits.md. Run it in this folder."""

import matplotlib.pyplot as plt
import numpy as np
from matplotlib.axes import Axes
from matplotlib.patches import Arc

GREEN, ORANGE, BROWN, INK = "#2e9e5b", "#e69f00", "#8c6d4f", "#222222"
ALONG = np.linspace(0, 1, 40)


def way(degrees: float | np.ndarray) -> np.ndarray:
    return np.exp(1j * np.radians(degrees))


def line(
    axes: Axes, points: list | np.ndarray, colour: str = INK, width: float = 0.8, style: str = "-"
) -> None:
    axes.plot(np.real(points), np.imag(points), style, color=colour, lw=width, solid_capstyle="round")


def label(axes: Axes, text: str, at: complex, turn: float = 0, align: str = "center") -> None:
    axes.text(at.real, at.imag, text, rotation=turn, ha=align, va="center", color=INK)


def span(axes: Axes, start: complex, end: complex, style: str = "<->") -> None:
    arrow = {"arrowstyle": style, "color": INK, "lw": 0.8, "shrinkA": 0, "shrinkB": 0}
    axes.annotate("", (end.real, end.imag), (start.real, start.imag), arrowprops=arrow)


def angle(axes: Axes, at: complex, start: float, end: float, radius: float) -> None:
    axes.add_patch(Arc((at.real, at.imag), 2 * radius, 2 * radius, theta1=start, theta2=end, color=INK))


def blade(axes: Axes, base: complex, heading: float, length: float, bend: float = 0) -> np.ndarray:
    """Draw a blade, and return its midrib."""
    ways = way(heading - bend * ALONG)
    midrib = base + np.cumsum(ways) * length / len(ALONG)
    half = 0.22j * length * ways * np.sin(np.pi * ALONG) ** 0.8
    outline = np.append(midrib + half, (midrib - half)[::-1])
    axes.fill(outline.real, outline.imag, color=GREEN, alpha=0.5, lw=0)
    return midrib


def from_above(axes: Axes) -> None:
    midrib = blade(axes, 0, 55, 9, 40)
    line(axes, [-1.5 * way(55), midrib[0]], ORANGE, 3)
    line(axes, midrib, width=1.6)
    span(axes, midrib[20] - 1.98j * way(35), midrib[20] + 1.98j * way(35))
    line(axes, [midrib[-1], midrib[0], midrib[0] + 6], style=":")
    span(axes, midrib[0] + 5.9, midrib[0] + 6.3, "->")
    angle(axes, midrib[0], 0, 35, 2.4)
    for text, at in {
        "length": 4.7 + 4.9j,
        "width": 1.6 + 5.1j,
        "azimuth": 3.9 + 0.7j,
        "x": 6.8 + 0.2j,
    }.items():
        label(axes, text, at)


def from_the_side(axes: Axes) -> None:
    midrib = np.cumsum(way(65 - 70 * ALONG)) * 8 / len(ALONG)
    line(axes, [-1.5 * way(65), midrib[0]], ORANGE, 3)
    line(axes, midrib, GREEN, 4)
    line(axes, [midrib[-1], midrib[0], midrib[0] + 6], style=":")
    angle(axes, midrib[0], 0, 30, 2.6)
    span(axes, midrib[20], midrib[20] + 3 * way(120), "->")
    line(axes, [midrib[20], midrib[20] + 3.2j], style=":")
    angle(axes, midrib[20], 90, 120, 2)
    for text, at in {"elevation": 4.2 + 0.9j, "inclination": 4.2 + 5.2j, "mean normal": 0.6 + 6j}.items():
        label(axes, text, at)


def whole_plant(axes: Axes) -> None:
    line(axes, [-6, 6], BROWN, 3)
    line(axes, [0.2j, 9j], ORANGE, 5)
    for rank, (node, heading, stalk) in enumerate([(2.5j, 25, 1.6), (5.5j, 150, 2.8), (9j, 40, 1.4)], 1):
        end = node + stalk * way(heading)
        line(axes, [node, end], ORANGE, 2)
        blade(axes, end, heading, 2.2 if rank == 2 else 3.2)
        line(axes, [node], style="o")
        label(
            axes,
            f"rank {rank}",
            node + (-0.4 if heading < 90 else 0.4) - 0.3j,
            0,
            "right" if heading < 90 else "left",
        )
    for side in (95, 205):
        blade(axes, 5.5j + 2.2 * way(150), side, 1.9)
    angle(axes, 2.5j, 25, 90, 1)
    span(axes, 6, 6 + 11.95j)
    span(axes, 2.8 + 5.5j, 2.8 + 9j)
    span(axes, -5, -5 + 5.5j)
    line(axes, [-5 + 5.5j, 2.8 + 5.5j], style=":")
    line(axes, [9j, 2.8 + 9j], style=":")
    span(axes, 1.2 + 0.8j, 0.2 + 0.8j, "->")
    for text, at in {"height": 6.5 + 6j, "internode": 3.3 + 7.2j, "joint_height": -5.5 + 2.7j}.items():
        label(axes, text, at, 90)
    for text, at in {
        "joint_angle": 0.3 + 4.2j,
        "stem_diameter": 1.3 + 0.8j,
        "one whole leaf,\nthree blades": -6 + 10j,
    }.items():
        label(axes, text, at, align="left")


plt.rcParams.update({"svg.fonttype": "none", "svg.hashsalt": "traits", "font.size": 9})
figure, panels = plt.subplots(1, 3, figsize=(10, 3.8), layout="constrained")
drawings = {"A blade from above": from_above, "From the side": from_the_side, "A plant": whole_plant}
for panel, (title, draw) in zip(panels, drawings.items(), strict=True):
    draw(panel)
    panel.set(title=title, xlim=(-6.5, 7) if draw is whole_plant else (-1.5, 8))
    panel.set(ylim=(-0.5, 12.5) if draw is whole_plant else (-1.8, 7.3), aspect=1)
    panel.axis("off")
figure.savefig("traits.svg", metadata={"Date": None})
