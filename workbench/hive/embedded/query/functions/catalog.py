"""All the functions by name."""

from workbench.errors import QueryError
from workbench.hive.embedded.query.functions import (
    aggregates,
    arithmetic,
    dates,
    encodings,
    formats,
    generators,
    intervals,
    json_text,
    logic,
    nested,
    numbers,
    patterns,
    strings,
    urls,
    windows,
)
from workbench.hive.embedded.query.functions.table import Function, Kind
from workbench.hive.embedded.query.problems import unsupported
from workbench.hive.embedded.query.syntax.nodes import Call, Expression

SECTIONS = [
    arithmetic.section,
    logic.comparisons,
    logic.conditionals,
    numbers.section,
    strings.section,
    patterns.section,
    formats.section,
    encodings.section,
    dates.section,
    intervals.section,
    nested.section,
    json_text.section,
    urls.section,
    aggregates.section,
    windows.section,
    generators.section,
]
FUNCTIONS = {function.name: function for section in SECTIONS for function in section.functions}

CLUSTER_ONLY = frozenset(
    """$sum0 aes_decrypt aes_encrypt approx_distinct assert_true assert_true_oom bloom_filter bucket_number
    buildversion cast_format context_ngrams create_union current_authorizer current_catalog current_groups
    current_schema current_user datetime_legacy_hybrid_calendar deserialize extract_union histogram_numeric
    in_bloom_filter in_file is_not_distinct_from java_method json_read likeall likeany logged_in_user
    murmur_hash ngrams percentile_disc reflect reflect2 replicate_rows sentences surrogate_key
    to_epoch_milli tumbling_window version""".split()  # noqa: SIM905
)
"""Hive's other functions, besides the families below."""
CLUSTER_ONLY_FAMILIES = ("st_", "ds_", "xpath", "udfto")


def look_up(name: str) -> Function:
    if name in FUNCTIONS:
        return FUNCTIONS[name]
    if name in CLUSTER_ONLY or name.startswith(CLUSTER_ONLY_FAMILIES):
        raise unsupported(f"the function {name}")
    raise QueryError(f"Invalid function {name}")


def calls(kind: Kind, node: Expression) -> bool:
    return isinstance(node, Call) and node.name in FUNCTIONS and FUNCTIONS[node.name].kind == kind
