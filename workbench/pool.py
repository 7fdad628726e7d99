"""Map, partition and reduce over Python objects on a process pool."""

from collections.abc import Callable, Iterable
from typing import Any


def mapreduce(
    items: Iterable[Any],
    mapper: Callable[..., Any],
    reducer: Callable[..., Any],
    *,
    combiner: Callable[..., Any] | None = None,
    processes: int | None = None,
) -> dict[Any, Any]:
    """The reducer's pairs as a dict. `mapper(item)` and `reducer(key, values)` yield pairs or return one.

    Values come in the order of their items. A `combiner` is a reducer that is run on each batch's values first.
    `processes` is one for each core unless given.
    """
    from workbench.errors import JobError, UsageError
    from workbench.streaming.stages.signatures import PAIR_STAGES, check_signatures
    from workbench.streaming.stages.workers import Workers

    stages = {"mapper": mapper, "combiner": combiner, "reducer": reducer}
    if mapper is None or reducer is None:
        raise UsageError("mapreduce needs a mapper and a reducer.")
    check_signatures(stages, PAIR_STAGES | {"mapper": ["item"]})
    groups: dict[Any, list[Any]] = {}
    result = {}
    with Workers(stages, processes) as workers:
        for batch in workers.map(list(items)):
            for key, values in batch:
                groups.setdefault(key, []).extend(values)
        for batch in workers.reduce(list(groups.items())):
            for key, value in batch:
                if key in result:
                    raise JobError(
                        f"The reducer gave the key {key!r} twice, and a dict has room for one value. "
                        "Give a list of the values, or make the keys differ."
                    )
                result[key] = value
    return result
