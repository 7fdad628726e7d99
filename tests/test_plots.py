import io

import pandas as pd
import pytest
from matplotlib.text import Text

from workbench import plots

TITLES = ["$9.99 and $\\frac", "<b>Amélie</b> & co", "_Léon_"]
FRAME = pd.DataFrame({"label": TITLES, "x": pd.array([1, 10, 100]), "y": [3.5, None, 1.5], "low": 1.0, "high": 4.0})
TEXT = {"title": TITLES[0], "xlabel": TITLES[1]}
CHARTS = {
    "bars": lambda frame: plots.bars(frame, "label", "y", **TEXT),
    "intervals": lambda frame: plots.intervals(frame, "label", "y", "low", "high", beside="x", legend="ab", **TEXT),
    "lines": lambda frame: plots.lines(frame, "x", ["y", "low"], ylabel="y", log=True, **TEXT),
    "histogram": lambda frame: plots.histogram(frame, "y", ylabel="y", **TEXT),
    "scatter": lambda frame: plots.scatter(frame, "x", "y", ylabel="y", log_x=True, highlight={"a": frame}, **TEXT),
    "heatmap": lambda frame: plots.heatmap(frame.set_index("label"), ylabel="y", scale="z", **TEXT),
}

pytestmark = pytest.mark.filterwarnings("error::UserWarning", "error::RuntimeWarning")


def texts(chart):
    return {text.get_text() for text in chart.figure.findobj(Text) if text.get_visible()}


@pytest.mark.parametrize("kind", CHARTS)
def test_text_is_drawn_as_written(kind):
    chart = CHARTS[kind](FRAME)
    assert chart.image().startswith(b"\x89PNG")  # As a formula, the title would not even parse.
    assert set(TEXT.values()) <= texts(chart)
    assert not any("mathdefault" in text for text in texts(chart))
    assert chart.alt.startswith(TITLES[0])


@pytest.mark.parametrize("kind", CHARTS)
def test_no_rows_are_said_in_words(kind):
    chart = CHARTS[kind](FRAME.head(0))
    chart.save(io.BytesIO())
    assert "There are no rows to draw." in texts(chart)


def test_bars_start_at_zero_and_keep_the_frames_order():
    chart = CHARTS["bars"](FRAME.dropna())
    assert chart.axes.get_xlim()[0] == 0
    assert [bar.get_width() for bar in chart.axes.patches] == [3.5, 1.5]
    assert chart.axes.yaxis_inverted()


def test_letters_that_the_font_lacks_are_left_to_the_browser():
    assert list(CHARTS["bars"](FRAME)._repr_mimebundle_()[0]) == ["image/png"]
    shown, _ = CHARTS["bars"](FRAME.assign(label="七人の侍 <1>"))._repr_mimebundle_()
    assert ">七人の侍 &lt;1&gt;</text>" in shown["image/svg+xml"]


def test_a_note_sits_at_its_row():
    chart = plots.lines(FRAME.set_index("label"), "x", "y", ylabel="y", notes={TITLES[2]: "$low$"}, **TEXT)
    assert [(note.get_text(), note.xy) for note in chart.axes.texts] == [("$low$", (100, 1.5))]


def test_rows_that_do_not_fit_are_flagged_and_long_labels_stay_inside():
    frame = pd.DataFrame({"label": ["A very long title " * 9] * 40, "y": 1.0})
    chart = CHARTS["bars"](frame)
    chart.image()
    assert "the first 30 of 40 rows" in chart.axes.get_xlabel()
    assert chart.axes.get_position().width > 0.4
    assert all(label.get_window_extent().x0 >= 0 for label in chart.axes.get_yticklabels())
