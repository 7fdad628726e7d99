"""From a query to files in a table's format, staged in the workspace until a change moves them in."""

from __future__ import annotations

import itertools
import json
from collections.abc import Iterable, Iterator, Sequence
from typing import TYPE_CHECKING

from workbench.errors import QueryError
from workbench.hive.embedded.change import NewFile, Staged
from workbench.hive.embedded.formats.base import Format, Projection
from workbench.hive.embedded.formats.cells import java_text
from workbench.hive.embedded.formats.lines import LineFormat
from workbench.hive.embedded.model import DEFAULT_PARTITION
from workbench.hive.embedded.query.context import CompiledQuery
from workbench.hive.embedded.state import State
from workbench.hive.types import HiveType

if TYPE_CHECKING:
    import pyarrow as pa

_FILE_NAME = "000000_0"


def stage(
    state: State, query: CompiledQuery, writer: Format, keys: Sequence[HiveType] = (), *, may_compress: bool = True
) -> Staged:
    """Write a file for each value of the last columns, whose types are `keys`. No rows make no file."""
    names = [f"c{at}" for at in range(len(query.columns))]
    data = names[: len(names) - len(keys)]
    select, steps = writer.encode(data)
    key = f"json_array({', '.join(map(partition_text, names[len(data) :], keys))})::VARCHAR"
    sql = Projection((*select, key), steps).over(f"({query.sql}) AS source({', '.join(names)})")
    if keys:
        # Through a table, whose rows are numbered in order though all cores fill it.
        state.duck.run(f"CREATE TABLE {(stored := state.duck.new_name())} AS {sql}")
        _check_partition_count(state, state.duck.run(f"SELECT count(DISTINCT p{len(select)}) FROM {stored}")[0][0])
        sql = f"SELECT * FROM {stored} ORDER BY p{len(select)}, rowid"
    suffix = state.settings.output_suffix() if may_compress and isinstance(writer, LineFormat) else ""
    staged: Staged = {}
    for key, run in itertools.groupby(_runs(state.duck.batches(sql)), key=lambda piece: piece[0]):
        path = state.workspace.draft() + suffix
        writer.write((batch for _, batch in run), state.workspace.on_disk(path))
        staged[tuple(json.loads(key))] = [NewFile(path, _FILE_NAME + suffix)]
    return staged


def partition_text(value: str, kind: HiveType) -> str:
    return f"coalesce(nullif({java_text(value, kind)}, ''), '{DEFAULT_PARTITION}')"


def _runs(batches: Iterable[pa.RecordBatch]) -> Iterator[tuple[str, pa.RecordBatch]]:
    """Cut batches where the last column changes, and take that column off."""
    import pyarrow.compute as pc

    for batch in batches:
        last = batch.num_columns - 1
        runs = pc.run_end_encode(batch.column(last))
        rows = batch.remove_column(last)
        for key, (start, end) in zip(
            runs.values.to_pylist(), itertools.pairwise([0, *runs.run_ends.to_pylist()]), strict=True
        ):
            yield key, rows[start:end]


def _check_partition_count(state: State, count: int) -> None:
    names = "hive.exec.max.dynamic.partitions", "hive.exec.max.dynamic.partitions.pernode"
    if count > (limit := min(map(state.settings.number, names))):
        raise QueryError(
            f"The statement tried to create too many dynamic partitions: more than {limit}. "
            f"If that is intended, first SET {names[0]} and {names[1]} higher."
        )
