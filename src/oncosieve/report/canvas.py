"""The look that all figures share."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from io import BytesIO

import matplotlib as mpl
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.backends.backend_svg import FigureCanvasSVG
from matplotlib.figure import Figure

from oncosieve.report.parts import Picture

# Okabe and Ito's colours, which stay distinct under colour blindness.
COLOURS = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#7A5C00")
MARKERS = "o^sDvPX*"
INK, GREY = "#1c2530", "#9aa3ad"
LONGEST_LABEL = 28


@contextmanager
def house_style() -> Iterator[None]:
    style = {
        "font.size": 9,
        "font.sans-serif": ["DejaVu Sans", "Helvetica", "Arial"],
        "axes.spines.top": False,
        "axes.spines.right": False,
        "axes.titlesize": 10,
        "legend.frameon": False,
        "svg.fonttype": "none",  # the browser has glyphs for any script that labels may use
        "svg.hashsalt": "oncosieve",
        "text.parse_math": False,  # a dollar sign in a label is a dollar sign
        "text.hinting": "no_hinting",
    }
    with mpl.rc_context(style):  # type: ignore[arg-type]
        yield


def colour(index: int) -> str:
    return COLOURS[index % len(COLOURS)]


def short(label: str) -> str:
    printable = "".join(character if character.isprintable() else " " for character in label)
    return printable if len(label) <= LONGEST_LABEL else printable[: LONGEST_LABEL - 1] + "…"


def new_figure(width: float = 4.8, height: float = 3.6) -> Figure:
    figure = Figure(figsize=(width, height), layout="constrained")
    FigureCanvasSVG(figure)
    return figure


def legend(axes: Axes, handles: Sequence[Artist], labels: Sequence[str]) -> None:
    """Beside the plot, where it hides no data."""
    axes.legend(handles, [short(label) for label in labels], loc="upper left", bbox_to_anchor=(1, 1), handletextpad=0.4)


def picture(name: str, figure: Figure, caption: str) -> Picture:
    figure.savefig(buffer := BytesIO(), format="svg", dpi=170, metadata={"Date": None})
    return Picture(name, buffer.getvalue(), caption, wide=figure.get_figwidth() > 6)
