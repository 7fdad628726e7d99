import os
from unittest import mock

import pandas as pd
import pytest
from bs4 import BeautifulSoup
from hypothesis import given
from hypothesis import strategies as st

from tests.reporting.drafts import write_notebook
from workbench import plots, saving
from workbench.reporting import cells
from workbench.reporting.notebooks import read_notebook
from workbench.reporting.pages import batch_page
from workbench.reporting.run import Run, run_all

AWKWARD = "</title><script>document.title='x'</script> $5 & $6 *é* {{ 1 }} \"'><img src=x>"
SET_UP = """\
import pandas as pd, workbench
from workbench import plots
from workbench.reporting.prose import finding
wb = workbench.connect()
frame = pd.DataFrame({"title": [text], **{f"column {n}": 4.25 for n in range(20)}})"""
CELLS = [
    ("markdown", "# The *question*\n\nIntroduction ![A local picture](my%20picture.png)"),
    ("markdown", "How it was done", "method"),
    SET_UP,
    "wb.save(frame, 'a #1?')\nprint(text * 20)\nplots.bars(frame, 'title', 'column 0', title=text, xlabel='x')",
    ("code", "finding(text)", "finding"),
]
PRINTABLE = st.text(st.characters(exclude_categories=["C", "Z"]) | st.sampled_from("<>&\"'$"), min_size=1)


@pytest.fixture(scope="module")
def report(tmp_path_factory):
    folder = tmp_path_factory.mktemp("report")
    plots.bars(pd.DataFrame({"a": [1]}), "a", "a", title="", xlabel="").save(folder / "my picture.png")
    notebook, outcomes = read_notebook(write_notebook(folder / "a.ipynb", *CELLS, parameters="text = ''")), []
    with mock.patch.dict(os.environ, WORKBENCH_HOME=str(folder / "home"), WORKBENCH_PROFILE="local"):
        run_all([Run(notebook=notebook, values={"text": AWKWARD}, folder=folder / "out")], 1, outcomes.append)
    assert not outcomes[0].error
    return outcomes[0].page


def test_the_page_in_a_browser(report, page):
    requests = []
    page.on("request", lambda request: requests.append(request.url))
    page.set_viewport_size({"width": 360, "height": 740})
    page.goto(report.as_uri())

    assert requests == [report.as_uri()]
    assert page.evaluate("[...document.images].map(image => image.naturalWidth > 0)") == [True, True]
    assert page.evaluate("document.documentElement.scrollWidth") == 360
    text = page.inner_text("main")
    order = ["The question", AWKWARD, "Introduction", "How it was done", "Data source", "Parameters", "Profile"]
    positions = [text.index(part) for part in [*order, "Versions", "Timings"]]
    assert positions == sorted(positions)

    assert page.title() == "The question"
    assert page.inner_text(".finding p") == page.inner_text("td") == page.inner_text("footer .value") == AWKWARD
    assert page.get_attribute("figure img", "alt").startswith(AWKWARD)
    assert page.get_attribute("text=CSV", "href") == "./a%20%231%3F.csv"

    assert "finding(text)" not in text
    page.click(".finding summary")
    assert "finding(text)" in page.inner_text("main")
    page.emulate_media(media="print")
    assert page.locator("summary:visible").count() == 1


@given(PRINTABLE)
def test_any_text_stays_text_in_a_table_and_an_index(text):
    table = BeautifulSoup(saving._html(pd.DataFrame({"a": [text]}), text), "html.parser")
    assert table.td.text == table.caption.text == text

    run = {"title": text, "notebook": text, "page": text, "parameters": {"p": text}, "headline": text, "error": text}
    batch = {"title": text, "status": "failed", "started_at": "2020-01-01T00:00:00+00:00", "seconds": 1}
    index = BeautifulSoup(batch_page(batch | {"runs": [run | {"status": "failed", "seconds": 1}]}), "html.parser")
    assert {index.select_one(part).text for part in ("title", "h1", "li a", ".value", "pre")} == {text}


@pytest.mark.parametrize(
    ("data", "shown"),
    [
        ({"text/html": "<script src='https://example.org/a.js'></script>", "text/plain": "a"}, "is interactive"),
        ({"image/svg+xml": "<svg/>", "text/plain": "a"}, "data:image/svg+xml;base64,PHN2Zy8+"),
        ({"text/markdown": "**a**"}, "<strong>a</strong>"),
        ({"text/plain": "<b>"}, "&lt;b&gt;"),
        ({"text/plain": "10%\r\x1b[31m100%"}, ">100%<"),
        ({"text/plain": "x" * 30_000}, "10,000 more characters"),
    ],
)
def test_each_kind_of_output_is_shown(tmp_path, data, shown):
    assert shown in cells.outputs_html([{"output_type": "display_data", "data": data, "metadata": {}}], tmp_path)
