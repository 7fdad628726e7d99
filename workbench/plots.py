"""One accessible style, and the charts that reports and lessons share.

Each function takes a DataFrame and column names, and returns a `Chart` that a notebook displays. Rows are drawn in
the frame's order. Text is drawn as written: a pair of dollar signs is not a formula.
"""

import base64
import io
import os
import textwrap
import warnings
from collections.abc import Hashable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import matplotlib as mpl
import numpy as np
import pandas as pd
from matplotlib import ticker
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.figure import Figure
from matplotlib.rcsetup import cycler

# From Okabe and Ito's palette, which readers with any common colour blindness can tell apart.
BLUE, ORANGE, GREEN, PINK, GREY, INK = "#0072b2", "#d55e00", "#009e73", "#cc79a7", "#767676", "#1f2328"
_COLOURS, _MARKERS, _DASHES = (BLUE, ORANGE, GREEN, PINK), "osD^", ("-", "--", "-.", ":")

_WIDTH = 6.4  # inches: narrow enough that the text can be read on a phone
_DOTS_PER_INCH = 200
_TITLE_CHARACTERS = 54
_LABEL_CHARACTERS = 32
_MOST_ROWS = 30

STYLE: dict[Any, Any] = {
    "font.family": "sans-serif",
    "font.size": 11,
    "svg.fonttype": "none",
    "text.parse_math": False,
    "text.color": INK,
    "figure.facecolor": "white",
    "figure.constrained_layout.use": True,
    "figure.constrained_layout.h_pad": 0.08,
    "figure.constrained_layout.w_pad": 0.08,
    "axes.facecolor": "white",
    "axes.prop_cycle": cycler(color=_COLOURS),
    "axes.edgecolor": GREY,
    "axes.axisbelow": True,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.formatter.useoffset": False,
    "date.converter": "concise",
    "grid.color": "#e4e4e4",
    "legend.frameon": False,
    "legend.fontsize": 10,
}


@dataclass
class Chart:
    """A figure with its description in words. Adjust it through `axes` before showing it."""

    figure: Figure
    axes: Axes
    alt: str

    def save(self, path: str | os.PathLike[str] | io.BytesIO, format: str | None = None) -> None:
        with mpl.rc_context(STYLE):
            self.figure.savefig(path, dpi="figure", format=format)

    def image(self, format: str = "png") -> bytes:
        self.save(content := io.BytesIO(), format)
        return content.getvalue()

    def show(self) -> None:
        """Display the chart from anywhere but a cell's last line, where it shows by itself."""
        from IPython.display import display

        display(self)

    def _repr_mimebundle_(self, **_: object) -> tuple[dict[str, str], dict[str, object]]:
        """A PNG, unless our font lacks some letter. In an SVG the reader's browser draws the text, in any script."""
        with warnings.catch_warnings(record=True, action="always") as caught:
            kind, content = "image/png", base64.b64encode(self.image("png"))
            if any("missing from" in str(warning.message) for warning in caught):
                kind, content = "image/svg+xml", self.image("svg")
        return {kind: content.decode()}, {kind: {"alt": self.alt, "width": round(_WIDTH * _DOTS_PER_INCH / 2)}}

    def __repr__(self) -> str:
        return self.alt


def use_style() -> None:
    """Give the same look to what pandas and pyplot draw from now on."""
    mpl.rcParams.update(STYLE)


def bars(frame: pd.DataFrame, label: str, value: str, *, title: str, xlabel: str, number_format: str = ",.0f") -> Chart:
    """A horizontal bar from zero for each row, with its value at the end."""
    shown = frame.head(_MOST_ROWS)
    values = _numbers(shown[value])
    printed = [format(number, number_format) for number in values]
    with _chart(title, _height_for_rows(shown), f"Bar chart of {xlabel}. {_pairs(shown[label], printed)}") as chart:
        drawn = chart.axes.barh(range(len(shown)), values, height=0.7, color=np.where(values < 0, ORANGE, BLUE))
        chart.axes.bar_label(drawn, printed, padding=3, fontsize=10)
        chart.axes.margins(x=0.2)
        _label_rows(chart.axes, frame[label], xlabel)
    return chart


def intervals(
    frame: pd.DataFrame,
    label: str,
    value: str,
    low: str,
    high: str,
    *,
    title: str,
    xlabel: str,
    beside: str | None = None,
    legend: Sequence[str] = (),
) -> Chart:
    """A dot and its interval for each row. `beside` adds a second, hollow mark, and `legend` names the marks."""
    shown = frame.head(_MOST_ROWS)
    rows, values = range(len(shown)), _numbers(shown[value])
    alt = f"Dot plot of {xlabel}, with intervals. {_pairs(shown[label], [f'{number:.2f}' for number in values])}"
    with _chart(title, _height_for_rows(shown) + 0.3 * bool(legend), alt) as chart:
        chart.axes.hlines(rows, _numbers(shown[low]), _numbers(shown[high]), color=BLUE, linewidth=2, alpha=0.55)
        marks = chart.axes.plot(values, rows, "o", color=BLUE, markersize=7)
        if beside:
            marks += chart.axes.plot(_numbers(shown[beside]), rows, "D", color=ORANGE, fillstyle="none", mew=1.5)
        chart.axes.grid(axis="x")
        if legend:
            chart.figure.legend(marks, legend, loc="outside lower center", ncols=2)
        _label_rows(chart.axes, frame[label], xlabel)
    return chart


def lines(
    frame: pd.DataFrame,
    x: str,
    y: str | Sequence[str] | Mapping[str, str],
    *,
    title: str,
    xlabel: str,
    ylabel: str,
    from_zero: bool = False,
    log: bool = False,
    notes: Mapping[Hashable, str] | None = None,
) -> Chart:
    """A line for each `y` column; a mapping gives their names for the legend.

    `log` applies to both axes. `notes` labels points of the first line, by the index of their rows.
    """
    names = dict(y) if isinstance(y, Mapping) else {column: column for column in ([y] if isinstance(y, str) else y)}
    with _chart(title, 3.8, f"Line chart of {ylabel} by {xlabel}.") as chart:
        for index, (column, name) in enumerate(names.items()):
            marker = _MARKERS[index % len(_MARKERS)] if len(frame) <= 150 else ""  # A point between gaps needs one.
            look: dict[str, Any] = {
                "marker": marker,
                "markersize": 5 if len(frame) <= 40 else 2.5,
                "linestyle": _DASHES[index % len(_DASHES)],
            }
            chart.axes.plot(_positions(frame[x]), _numbers(frame[column]), label=name, linewidth=2, **look)
        for row, note in (notes or {}).items():
            _note_point(chart.axes, _positions(frame[x])[frame.index.get_loc(row)], frame[next(iter(names))], row, note)
        if len(names) > 1:
            chart.axes.legend()
        _label_axes(chart.axes, frame[x], xlabel, ylabel, log_x=log, log_y=log)
        if from_zero:
            chart.axes.set_ylim(bottom=0)
    return chart


def histogram(frame: pd.DataFrame, value: str, *, title: str, xlabel: str, ylabel: str, bins: int = 40) -> Chart:
    """How many rows fall in each range of `value`."""
    with _chart(title, 3.6, f"Histogram of {xlabel}.") as chart:
        if len(values := _numbers(frame[value].dropna())):
            chart.axes.hist(values, bins=bins, edgecolor="white", linewidth=0.5)
        _label_axes(chart.axes, frame[value], xlabel, ylabel)
    return chart


def scatter(
    frame: pd.DataFrame,
    x: str,
    y: str,
    *,
    title: str,
    xlabel: str,
    ylabel: str,
    log_x: bool = False,
    highlight: Mapping[str, pd.DataFrame] | None = None,
) -> Chart:
    """A faint dot for each row. `highlight` names groups of rows that get a marker of their own."""
    with _chart(title, 4.4, f"Scatter plot of {ylabel} against {xlabel}.") as chart:
        chart.axes.plot(_numbers(frame[x]), _numbers(frame[y]), ".", color=GREY, alpha=0.25, markersize=5, mew=0)
        for index, (name, rows) in enumerate((highlight or {}).items()):
            marker = _MARKERS[index % len(_MARKERS)]
            chart.axes.plot(_numbers(rows[x]), _numbers(rows[y]), marker, label=name, markersize=7, mec="white")
        if highlight:
            chart.figure.legend(loc="outside lower center", ncols=2)
        _label_axes(chart.axes, frame[x], xlabel, ylabel, log_x=log_x)
    return chart


def heatmap(grid: pd.DataFrame, *, title: str, xlabel: str, ylabel: str, scale: str) -> Chart:
    """A cell for each value of `grid`, darker when larger. `scale` names the quantity; missing cells are grey."""
    with _chart(title, 6.4, f"Heat map of {scale}, by {ylabel} and {xlabel}.") as chart:
        if not grid.empty:
            image = chart.axes.imshow(_numbers(grid), cmap="Blues", vmin=0, aspect="auto")
            chart.axes.set_facecolor("#c9c9c9")
            chart.figure.colorbar(image, label=scale, shrink=0.8)
        chart.axes.set_xticks(range(grid.shape[1]), map(_short, grid.columns), rotation=90, fontsize=10)
        chart.axes.set_yticks(range(grid.shape[0]), map(_short, grid.index), fontsize=10)
        chart.axes.set(xlabel=xlabel, ylabel=ylabel)
    return chart


@contextmanager
def _chart(title: str, height: float, description: str) -> Iterator[Chart]:
    heading = textwrap.wrap(title, _TITLE_CHARACTERS)
    with mpl.rc_context(STYLE):
        figure = Figure(figsize=(_WIDTH, height + 0.22 * len(heading)), dpi=_DOTS_PER_INCH)
        figure.suptitle("\n".join(heading), x=0.012, ha="left", fontsize=12.5, fontweight="bold")
        chart = Chart(figure, figure.add_subplot(), f"{title}. {description}")
        yield chart
        if not np.isfinite(chart.axes.dataLim.get_points()).all():
            chart.axes.clear()
            chart.axes.set_axis_off()
            chart.axes.text(0.5, 0.5, "There are no rows to draw.", ha="center", va="center")
            chart.figure.legends.clear()
            chart.figure.set_figheight(1.4)
            chart.alt = f"{title}. There are no rows to draw."


def _height_for_rows(shown: pd.DataFrame) -> float:
    return 1.0 + 0.34 * len(shown)


def _label_rows(axes: Axes, labels: pd.Series, xlabel: str) -> None:
    shown = labels.head(_MOST_ROWS)
    axes.set_yticks(range(len(shown)), map(_short, shown), fontsize=10, linespacing=0.95)
    axes.set_ylim(max(len(shown), 1) - 0.4, -0.6)
    axes.tick_params(axis="y", length=0)
    axes.spines["left"].set_visible(False)
    axes.locator_params(axis="x", nbins=5)
    _plain_numbers(axes.xaxis)
    cut = f"\n(the first {len(shown)} of {len(labels):,} rows)" if len(labels) > len(shown) else ""
    axes.set_xlabel(textwrap.fill(xlabel, _LABEL_CHARACTERS + 12) + cut)


def _label_axes(axes: Axes, x: pd.Series, xlabel: str, ylabel: str, log_x: bool = False, log_y: bool = False) -> None:
    axes.set(xlabel=xlabel, ylabel=ylabel)
    axes.grid(axis="y")
    if x.empty:
        return
    if log_x:
        axes.set_xscale("log")
    elif pd.api.types.is_integer_dtype(x):
        axes.xaxis.set_major_locator(ticker.MaxNLocator(7, integer=True, steps=[1, 2, 5, 10], min_n_ticks=1))
    if log_y:
        axes.set_yscale("log")
    if log_x:
        _plain_numbers(axes.xaxis)
    _plain_numbers(axes.yaxis)


def _note_point(axes: Axes, x: Any, values: pd.Series, row: Hashable, note: str) -> None:
    """Above the point, unless it is the lowest."""
    y = float(values.loc[row])
    rise = -10 if y == values.min() else 10
    axes.plot(x, y, "o", color=INK, markersize=6)
    axes.annotate(note, (x, y), (-2, rise), textcoords="offset points", ha="right", va="center", fontweight="bold")
    axes.margins(y=0.1)


def _plain_numbers(axis: Axis) -> None:
    """Matplotlib would write large numbers and logarithmic ticks as formulas."""
    axis.set_major_formatter(lambda number, _: _compact(number))
    axis.set_minor_formatter(ticker.NullFormatter())


def _compact(number: float) -> str:
    for size, suffix in ((1e6, "M"), (1e3, "k")):
        if abs(number) >= size:
            return f"{number / size:g}{suffix}"
    return f"{round(number, 10) + 0:g}"


def _short(label: object) -> str:
    """At most two lines."""
    return textwrap.fill(str(label), _LABEL_CHARACTERS, max_lines=2, placeholder="…")


def _pairs(labels: pd.Series, values: Sequence[str]) -> str:
    return "; ".join(f"{label}: {value}" for label, value in zip(labels, values, strict=True))


def _numbers(values: pd.Series | pd.DataFrame) -> np.ndarray:
    return values.to_numpy(dtype=float, na_value=np.nan)


def _positions(values: pd.Series) -> np.ndarray:
    return _numbers(values) if pd.api.types.is_numeric_dtype(values) else values.to_numpy()
