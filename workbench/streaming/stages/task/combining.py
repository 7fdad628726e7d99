"""Running a combiner inside the mapper's process, on Python objects."""

from collections.abc import Iterator
from typing import Any

from workbench.streaming.stages.task import calls
from workbench.streaming.stages.task.calls import Function, Pairs, Values
from workbench.streaming.stages.task.objects import dumps, snapshot
from workbench.streaming.stages.task.reporting import adjust_task_counter

PAIRS_HELD = 250_000
_KEYS_AT_ONCE = 256
_MOSTLY = 0.9


def combined(combiner: Function, batches: Iterator[Pairs]) -> Iterator[Pairs]:
    """As in Hadoop, it sees some of a key's values at a time. It is dropped where it turns out to save nothing."""
    groups, held = calls.new_groups(), 0
    for pairs in batches:
        if not calls.are_hashable(pairs[0]):
            yield pairs
            continue
        calls.add_to_groups(groups, pairs)
        held += len(pairs[0])
        if held >= PAIRS_HELD // 4 and len(groups) > _MOSTLY * held and _keeps_a_lone_value(combiner, groups):
            yield from _drain(calls.unchanged, groups)
            yield from batches
            return
        if held >= PAIRS_HELD:
            yield from _counted(_drain(combiner, groups), held)
            held = 0
    yield from _counted(_drain(combiner, groups), held)


def _drain(combiner: Function, groups: dict[Any, Values]) -> Iterator[Pairs]:
    keys, values = list(groups), list(groups.values())
    groups.clear()
    while keys:
        # A few at a time, so that they are freed while the processor's cache still has them.
        yield from calls.reduced(combiner, keys[-_KEYS_AT_ONCE:], values[-_KEYS_AT_ONCE:], "combiner")
        del keys[-_KEYS_AT_ONCE:], values[-_KEYS_AT_ONCE:]


def _counted(batches: Iterator[Pairs], given: int) -> Iterator[Pairs]:
    gave = 0
    for pairs in batches:
        gave += len(pairs[0])
        yield pairs
    adjust_task_counter("COMBINE_INPUT_RECORDS", given)
    adjust_task_counter("COMBINE_OUTPUT_RECORDS", gave)
    adjust_task_counter("MAP_OUTPUT_RECORDS", given - gave)


def _keeps_a_lone_value(combiner: Function, groups: dict[Any, Values]) -> bool:
    """If not, the reducer may count on its work, although Hadoop says that it shouldn't."""
    key, (value,) = next((key, values) for key, values in groups.items() if len(values) == 1)
    gave = list(calls.reduced(combiner, [key], [Values([snapshot(value)])], "combiner"))
    return dumps(gave) == dumps([([key], [value])])
