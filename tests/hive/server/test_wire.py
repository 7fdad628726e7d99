"""The bulk decoder against Thrift's own encoder."""

import io
import itertools

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from TCLIService import TCLIService, ttypes
from thrift.protocol.TBinaryProtocol import TBinaryProtocol
from thrift.Thrift import TMessageType
from thrift.transport.TTransport import TMemoryBuffer

from tests.hive.strategies import awkward_text
from workbench.errors import QueryError
from workbench.hive.server.columns import row_batch
from workbench.hive.server.wire import MalformedReply, ReplyReader

VARIANTS = {
    "boolVal": (ttypes.TBoolColumn, st.booleans(), False),
    "byteVal": (ttypes.TByteColumn, st.integers(-(2**7), 2**7 - 1), 0),
    "i16Val": (ttypes.TI16Column, st.integers(-(2**15), 2**15 - 1), 0),
    "i32Val": (ttypes.TI32Column, st.integers(-(2**31), 2**31 - 1), 0),
    "i64Val": (ttypes.TI64Column, st.integers(-(2**63), 2**63 - 1), 0),
    "doubleVal": (ttypes.TDoubleColumn, st.floats(allow_nan=False), 0.0),
    "stringVal": (ttypes.TStringColumn, awkward_text, ""),
    "binaryVal": (ttypes.TBinaryColumn, st.binary(max_size=6) | st.just(b"\0\0\0\1\0"), b""),
}


@st.composite
def tables(draw):
    rows = draw(st.integers(0, 20))
    variants = draw(st.lists(st.sampled_from(list(VARIANTS)), min_size=1, max_size=4))
    return [(v, draw(st.lists(st.none() | VARIANTS[v][1], min_size=rows, max_size=rows))) for v in variants]


def encoded(table, status=None):
    columns = []
    for variant, values in table:
        kind, _, filler = VARIANTS[variant]
        nulls = sum(1 << row for row, value in enumerate(values) if value is None).to_bytes(3, "little").rstrip(b"\0")
        columns.append(ttypes.TColumn(**{variant: kind([filler if v is None else v for v in values], nulls)}))
    response = ttypes.TFetchResultsResp(status or ttypes.TStatus(0), False, ttypes.TRowSet(0, [], columns))
    protocol = TBinaryProtocol(buffer := TMemoryBuffer())
    protocol.writeMessageBegin("FetchResults", TMessageType.REPLY, 0)
    TCLIService.FetchResults_result(response).write(protocol)
    return buffer.getvalue()


def reader_of(data, piece_sizes=(1 << 20,)):
    stream, sizes = io.BytesIO(data), itertools.cycle(piece_sizes)
    return ReplyReader(lambda most: stream.read(min(most, next(sizes))))


def decoded(reader, table):
    batch = row_batch(reader.reply(), [variant for variant, _ in table])
    batch.validate(full=True)
    return [(name, values.to_pylist()) for name, values in zip(batch.schema.names, batch.columns, strict=True)]


@given(tables(), tables(), st.lists(st.integers(1, 200), min_size=1, max_size=4))
def test_replies_decode_however_they_are_cut_into_pieces(first, second, piece_sizes):
    reader = reader_of(encoded(first) + encoded(second), piece_sizes)
    assert [decoded(reader, first), decoded(reader, second)] == [first, second]


@settings(max_examples=300)
@given(tables(), st.lists(st.tuples(st.integers(0), st.sampled_from([0, 1, 8, 11, 12, 15, 127, 255])), max_size=4))
def test_a_damaged_reply_gives_valid_rows_or_an_error_of_ours(table, damage):
    data = bytearray(encoded(table))
    for position, byte in damage:
        data[position % len(data)] = byte
    try:
        assert len(decoded(reader_of(bytes(data)), table)) == len(table)
    except (MalformedReply, QueryError):
        assert damage


@given(tables(), st.integers(0))
def test_a_reply_that_is_cut_short_gives_no_rows(table, length):
    data = encoded(table)
    with pytest.raises(MalformedReply):
        decoded(reader_of(data[: length % len(data)]), table)


def test_a_failure_while_fetching_is_hives_sentence():
    status = ttypes.TStatus(3, errorMessage="java.io.IOException: java.lang.RuntimeException: Bad row")
    with pytest.raises(QueryError, match=r"^Bad row$"):
        decoded(reader_of(encoded([], status)), [])
