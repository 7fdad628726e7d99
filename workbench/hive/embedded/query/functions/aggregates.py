"""Aggregates. Each also works over a window."""

from functools import partial

from workbench.errors import QueryError
from workbench.hive.embedded.query.casts import cast, wrap
from workbench.hive.embedded.query.coercion import as_decimal
from workbench.hive.embedded.query.functions.arithmetic import divide_decimals
from workbench.hive.embedded.query.functions.nested import nulls_smallest, without_repeats
from workbench.hive.embedded.query.functions.table import Fold, Section
from workbench.hive.embedded.query.problems import unsupported
from workbench.hive.embedded.query.values import Value, duckdb_type, fill, refuse_at_run_time
from workbench.hive.types import BIGINT, DOUBLE, MAX_PRECISION, array_of, decimal

section = Section("Aggregates", "aggregate")

_HISTOGRAM_BINS = 10_000


@section.function("count", "any*")
def _count(fold: Fold, *values: Value) -> Value:
    if len(values) < 2:
        return Value(fold("count", *values), BIGINT)
    slots = [f"${index}" for index in range(len(values))]
    known = " AND ".join(f"{slot} IS NOT NULL" for slot in slots)
    return Value(fold("count", fill(f"CASE WHEN {known} THEN row({', '.join(slots)}) END", *values)), BIGINT)


@section.function("sum", "number")
def _sum(fold: Fold, value: Value) -> Value:
    source = value.type
    if source.is_integer:
        total = fold("sum", value)
        return Value(wrap(total, BIGINT) if source == BIGINT else f"CAST({total} AS BIGINT)", BIGINT)
    if source.kind == "DECIMAL":
        result = decimal(min(source.precision + 10, MAX_PRECISION), source.scale)
        return Value(f"TRY_CAST({fold('sum', value)} AS {duckdb_type(result)})", result)
    total = fold("sum", cast(value, DOUBLE))
    if source.is_text:  # text that is no number adds nothing, but the sum is then no longer NULL
        total = f"coalesce({total}, CASE WHEN {fold('count', value)} > 0 THEN 0 END)"
    return Value(total, DOUBLE)


@section.function("avg", "number")
def _avg(fold: Fold, value: Value) -> Value:
    source = value.type
    if source.kind != "DECIMAL":
        return Value(fold("avg", value if source.is_integer else cast(value, DOUBLE)), DOUBLE)
    whole = source.precision - source.scale
    scale = min(source.scale + 4, MAX_PRECISION - whole)
    count = cast(Value(fold("count", value), BIGINT), as_decimal(BIGINT))
    return cast(divide_decimals(_sum(fold, value), count), decimal(whole + scale, scale))


def _extreme(function: str, fold: Fold, value: Value) -> Value:
    if "map<" in str(value.type):
        raise QueryError(f"Argument type mismatch: {function} cannot compare maps.")
    if function == "max" and value.type.is_nested:  # within a value, NULL loses in max as it does in min
        key = f"invoke(lambda whole: {nulls_smallest(Value('whole', value.type))}, {value})"
        return Value(fold("arg_max", value, key), value.type)
    return Value(fold(function, value), value.type)


section.function("min", "any")(partial(_extreme, "min"))
section.function("max", "any")(partial(_extreme, "max"))


def _statistic(function: str, fold: Fold, *values: Value) -> Value:
    return Value(fold(function, *values), DOUBLE)


section.function("stddev_pop, stddev, std", "double")(partial(_statistic, "stddev_pop"))
section.function("var_pop, variance", "double")(partial(_statistic, "var_pop"))
for _name in ("stddev_samp", "var_samp"):
    section.function(_name, "double")(partial(_statistic, _name))
for _name in ("covar_pop", "covar_samp", "regr_avgx", "regr_avgy", "regr_sxx", "regr_syy", "regr_sxy"):
    section.function(_name, "double double")(partial(_statistic, _name))


@section.function("regr_count", "double double")
def _regr_count(fold: Fold, y: Value, x: Value) -> Value:
    return Value(fold("count", f"({y} + {x})"), BIGINT)


def _of_spread(function: str, fold: Fold, y: Value, x: Value) -> Value:
    """Without spread DuckDB gives NaN, and Hive NULL."""
    return Value(f"nullif({fold(function, y, x)}, 'NaN'::DOUBLE)", DOUBLE)


for _name in ("corr", "regr_slope", "regr_intercept", "regr_r2"):
    section.function(_name, "double double")(partial(_of_spread, _name))


@section.function("collect_list", "any")
def _collect_list(fold: Fold, value: Value) -> Value:
    known = f"list_filter({fold('list', value)}, lambda item: item IS NOT NULL)"
    return Value(f"coalesce({known}, [])", array_of(value.type))


@section.function("collect_set", "any")
def _collect_set(fold: Fold, value: Value) -> Value:
    return Value(without_repeats(_collect_list(fold, value).sql), array_of(value.type))


def _fractions(wanted: Value, *, ends: bool) -> list[float]:
    listed = wanted.literal if wanted.type.kind == "ARRAY" else [wanted.literal]
    if not (wanted.type.children or [wanted.type])[0].is_numeric:
        raise unsupported(f"a percentile of type {wanted.type}")
    if not all(0 < fraction < 1 or (ends and fraction in (0, 1)) for fraction in listed):
        raise QueryError("A percentile must lie between 0 and 1.")
    return [float(fraction) for fraction in listed]


def _one_or_all(wanted: Value, answers: str) -> Value:
    return Value(answers, array_of(DOUBLE)) if wanted.type.kind == "ARRAY" else Value(f"{answers}[1]", DOUBLE)


@section.function("percentile", "bigint any!")
@section.function("percentile_cont", "double any!")
def _percentile(fold: Fold, value: Value, wanted: Value) -> Value:
    return _one_or_all(wanted, fold("quantile_cont", value, f"{_fractions(wanted, ends=True)}::DOUBLE[]"))


@section.function("percentile_approx", "double any! int!?")
def _percentile_approx(fold: Fold, value: Value, wanted: Value, bins: Value | None = None) -> Value:
    """Hive interpolates in a histogram. While each value has its own bin, the order of the rows plays no part."""
    limit = bins.literal if bins else _HISTOGRAM_BINS
    too_many = refuse_at_run_time(f"percentile_approx over more than {limit} distinct values")
    # The state is the bin reached and the count of all the bins before it.
    through = "(state[2] + counts[state[1]])"
    advance = f"if({through} / total < fraction, [state[1] + 1, {through}], state)"
    steps = "list_transform(counts, lambda count: [0, 0]::BIGINT[])"
    reached = f"list_reduce({steps}, lambda state, step: {advance}, [1, 0]::BIGINT[])"
    step = "(fraction * total - state[2]) * (points[state[1]] - points[state[1] - 1]) / counts[state[1]]"
    answer = f"invoke(lambda state: if(state[1] = 1, points[1], points[state[1] - 1] + {step}), {reached})"
    answers = f"list_transform({_fractions(wanted, ends=False)}::DOUBLE[], lambda fraction: {answer})"
    sql = fill(
        f"invoke(lambda points, counts, total: CASE WHEN len(points) > {limit} THEN {too_many} WHEN total > 0 THEN "
        f"{answers} END, map_keys($0), map_values($0)::BIGINT[], list_sum(map_values($0))::DOUBLE)",
        fold("histogram", value),
    )
    return _one_or_all(wanted, sql)
