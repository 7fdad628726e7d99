"""Reading a notebook's `parameters` cell without running it."""

import ast
import io
import re
import tokenize
from dataclasses import dataclass
from typing import Any

from workbench.errors import UsageError
from workbench.reporting import kinds

_MAGIC = re.compile(r"^[%!].*", re.MULTILINE)


@dataclass(frozen=True)
class Parameter:
    name: str
    kind: kinds.Kind
    default: Any
    """The value, or the source of an expression that only the kernel can evaluate."""
    default_source: str
    help: str

    def convert(self, value: Any) -> Any:
        try:
            return self.kind.convert(value)
        except ValueError:
            raise UsageError(f"The parameter {self.name} takes {self.kind.description}, not {value!r}.") from None


def read_parameters(source: str) -> dict[str, Parameter]:
    """Each assignment to a name. The comment after it, else the one above it, is its help. May raise `SyntaxError`."""
    try:
        statements = ast.parse(source).body
    except SyntaxError:
        source = _MAGIC.sub("", source)
        statements = ast.parse(source).body
    tokens = tokenize.generate_tokens(io.StringIO(source).readline)
    comments = {token.start[0]: token for token in tokens if token.type == tokenize.COMMENT}
    found = {}
    for statement in statements:
        above = comments.get(statement.lineno - 1)
        comment = comments.get(statement.end_lineno or 0) or (above if above and above.start[1] == 0 else None)
        for name, annotation, value in _assignments(statement):
            found[name] = _parameter(name, annotation, value, comment.string.lstrip("# ") if comment else "")
    return found


def _assignments(statement: ast.stmt) -> list[tuple[str, ast.expr | None, ast.expr]]:
    match statement:
        case ast.AnnAssign(ast.Name(name), annotation, value):
            return [(name, annotation, value or ast.Constant(None))]
        case ast.Assign([ast.Tuple(targets)], ast.Tuple(values)):
            pairs = list(zip(targets, values, strict=False))
        case ast.Assign(targets, value):
            pairs = [(target, value) for target in targets]
        case _:
            return []
    return [(target.id, None, value) for target, value in pairs if isinstance(target, ast.Name)]


def _parameter(name: str, annotation: ast.expr | None, value: ast.expr, help: str) -> Parameter:
    source = ast.unparse(value)
    try:
        default = ast.literal_eval(value)
        kind = kinds.of_value(default)
    except (ValueError, TypeError):
        default, kind = source, kinds.ANY
    return Parameter(name, kinds.of_annotation(annotation) if annotation else kind, default, source, help)
