"""Finding a notebook, and what can be known of it before it runs."""

import json
import re
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from workbench.errors import ReportError, UsageError
from workbench.reporting.parameters import Parameter, read_parameters
from workbench.shipped import notebooks_dir
from workbench.spelling import suggestion

_TITLE = re.compile(r"\A\s*# +(.+)")


@dataclass(frozen=True)
class Notebook:
    path: Path
    text: str
    title: str
    parameters: Mapping[str, Parameter]
    interactive: bool

    @property
    def name(self) -> str:
        return self.path.stem

    def checked(self, values: Mapping[str, Any]) -> dict[str, Any]:
        """`values` in their declared types, for a run."""
        if self.interactive:
            raise UsageError(f"{self.name} is interactive, so it makes no report. Open it with `workbench lab`.")
        for name in values:
            if not self.parameters:
                raise UsageError(f"{self.name} has no parameter {name!r}: no cell tagged `parameters` declares any.")
            if name not in self.parameters:
                raise UsageError(
                    f"{self.name} has no parameter {name!r}.{suggestion(name, self.parameters)} "
                    f"Its parameters are {', '.join(self.parameters)}."
                )
        return {name: self.parameters[name].convert(value) for name, value in values.items()}


def shipped_notebooks() -> dict[str, Path]:
    return {path.stem: path for path in sorted((notebooks_dir() / "analysis").glob("*.ipynb"))}


def find_notebook(name: str, folder: Path = Path()) -> Notebook:
    """A path from `folder`, else a shipped notebook's name."""
    path, shipped = folder / Path(name).expanduser(), shipped_notebooks()
    bare_name = name.removesuffix(".ipynb")
    for candidate in (path, shipped.get(bare_name), Path(f"{path}.ipynb")):
        if candidate and candidate.is_file():
            return read_notebook(candidate.absolute())
    raise UsageError(
        f"There is no notebook {name!r}.{suggestion(bare_name, shipped)} "
        f"Give the path of an .ipynb file, or one of {', '.join(shipped)}."
    )


def read_notebook(path: Path) -> Notebook:
    """As plain JSON, since importing nbformat takes longer than all the checks."""
    try:
        text = path.read_text(encoding="utf-8-sig")
        document = json.loads(text)
        cells = [(c["cell_type"], c["metadata"].get("tags", ()), "".join(c["source"])) for c in document["cells"]]
        language = document["metadata"].get("kernelspec", {}).get("language", "python")
        interactive = document["metadata"].get("workbench", {}).get("interactive", False)
    except (ValueError, KeyError, TypeError, AttributeError) as error:
        cause = f"it has no {error}" if isinstance(error, KeyError) else error
        raise ReportError(f"{path} is not a Jupyter notebook in format 4: {cause}.") from None
    if language.lower() != "python":
        raise ReportError(f"{path} is written in {language}, and reports run Python.")
    declarations = [source for kind, tags, source in cells if kind == "code" and "parameters" in tags]
    if len(declarations) > 1:
        raise ReportError(f"{path} has {len(declarations)} cells tagged `parameters`. Merge them into one.")
    try:
        parameters = read_parameters("".join(declarations))
    except (SyntaxError, ValueError) as error:
        raise ReportError(f"The parameters cell of {path} cannot be read: {error}.") from None
    titles = (found[1].strip() for kind, _, source in cells if kind == "markdown" and (found := _TITLE.match(source)))
    return Notebook(path, text, next(titles, path.stem), parameters, interactive)
