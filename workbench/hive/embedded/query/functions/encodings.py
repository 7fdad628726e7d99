"""Hashes and encodings."""

import hashlib
import struct
import zlib
from collections.abc import Callable, Sequence
from functools import partial, reduce
from operator import xor

from workbench.errors import QueryError
from workbench.hive.embedded.query.casts import BITS, cast, wrap
from workbench.hive.embedded.query.functions.table import Section
from workbench.hive.embedded.query.problems import unsupported
from workbench.hive.embedded.query.runtime import in_python
from workbench.hive.embedded.query.values import Value, fill, refuse_at_run_time
from workbench.hive.types import BIGINT, BINARY, BOOLEAN, DATE, DOUBLE, INT, STRING, VOID

section = Section("Hashes and encodings")

_CHARSETS = {"UTF-8", "US-ASCII", "ISO-8859-1", "UTF-16BE", "UTF-16LE"}
_SIGNED = refuse_at_run_time("unhex of a negative number")
_MURMUR_SEED = 104729


def _digest(digest: Callable[[Value], Value], value: Value) -> Value:
    return digest(value if value.type == BINARY else cast(cast(value, STRING), BINARY))


section.function("md5", "data")(partial(_digest, lambda data: Value(f"md5({data})", STRING)))
section.function("sha, sha1", "data")(partial(_digest, lambda data: Value(f"sha1({data})", STRING)))
section.function("crc32", "data")(partial(_digest, in_python(BIGINT, BINARY)(zlib.crc32)))
section.sql(
    "unhex",
    "printable",
    BINARY,
    f"CASE WHEN regexp_full_match($0, '[0-9a-fA-F]*') THEN unhex($0) WHEN $0 LIKE '-%' THEN {_SIGNED} END",
)
section.sql("unbase64", "printable", BINARY, "from_base64(rpad($0, CAST((length($0) + 3) // 4 * 4 AS INT), '='))")


@section.function("base64", "primitive")
def _base64(value: Value) -> Value:
    if value.type not in (BINARY, VOID):
        raise QueryError(f"Wrong arguments: base64 takes BINARY, not {value.type}. Use base64(binary(text)).")
    return Value(f"base64({cast(value, BINARY)})", STRING)


@section.function("hex", "data")
def _hex(value: Value) -> Value:
    read_as = BIGINT if value.type.is_integer else BINARY if value.type == BINARY else STRING
    return Value(f"hex({cast(value, read_as)})", STRING)


@section.function("sha2", "bytes int!")
def _sha2(data: Value, bits: Value) -> Value:
    return Value(f"sha256({data})", STRING) if bits.literal in (0, 256) else _sha(data, bits)


@in_python(STRING, BINARY, INT)
def _sha(data: bytes, bits: int) -> str | None:
    return hashlib.new(f"sha{bits}", data).hexdigest() if bits in (1, 224, 384, 512) else None


def _charset(name: str) -> str:
    if name.upper() not in _CHARSETS:
        raise unsupported(f"the character set {name!r}")
    return name


@section.function("encode", "string string")
@in_python(BINARY, STRING, STRING)
def _encode(text: str, charset: str) -> bytes:
    return text.encode(_charset(charset))


@section.function("decode", "primitive string")
def _decode(data: Value, charset: Value) -> Value:
    if data.type != BINARY:
        raise QueryError(
            "Argument type mismatch: decode takes BINARY and a character set. To choose a value, use CASE."
        )
    return _decoded(data, charset)


@in_python(STRING, BINARY, STRING)
def _decoded(data: bytes, charset: str) -> str:
    return data.decode(_charset(charset))


@section.function("hash", "primitive primitive*")
def _hash(*values: Value) -> Value:
    return Value(_combined([f"coalesce({_hash_code(value)}, 0)" for value in values]), INT)


def _combined(codes: list[str]) -> str:
    return reduce(lambda total, code: wrap(f"{total} * 31::BIGINT + {code}", INT), codes)


def _hash_code(value: Value) -> str:
    if value.type == BIGINT:
        return wrap(fill("xor($0, $0 >> 32)", value), INT)
    if value.type.is_integer or value.type in (BOOLEAN, VOID):
        return cast(value, INT).sql
    if value.type == DATE:
        return f"CAST({value} - DATE '1970-01-01' AS INT)"
    if value.type == DOUBLE:
        return _hash_double(value).sql
    if value.type == STRING:
        return _hash_text(value).sql
    raise unsupported(f"hash of {value.type}")


@in_python(INT, STRING)
def _hash_text(text: str) -> int:
    code = reduce(lambda total, byte: (total * 31 + byte) % 2**32, memoryview(text.encode()).cast("b"), 0)
    return (code ^ 2**31) - 2**31


@in_python(INT, DOUBLE)
def _hash_double(number: float) -> int:
    low, high = struct.unpack("<ii", struct.pack("<d", number))
    return low ^ high


def bucket_hash(values: Sequence[Value]) -> str:
    """The hash by which Hive 3 and later put a row in a bucket."""
    codes = []
    for value in values:
        if value.type.kind in ("SMALLINT", "INT", "BIGINT"):
            size = BITS[value.type.kind] // 4
            data = f"unhex(right(lpad(hex({cast(value, BIGINT)}), 16, '0'), {size}))"
        elif value.type.is_text:
            data = f"encode({value})"
        else:
            raise unsupported(f"buckets of {value.type}")
        codes.append(f"coalesce({_murmur3(data)}, 0)")
    return _combined(codes)


@in_python(INT, BINARY)
def _murmur3(data: bytes) -> int:
    def rotated(word: int, bits: int) -> int:
        return (word << bits | word >> (32 - bits)) % 2**32

    code = _MURMUR_SEED
    for start in range(0, len(data), 4):
        block = data[start : start + 4]
        if len(block) == 4:
            word = int.from_bytes(block, "little")
        else:  # Hive takes the last bytes as signed
            word = reduce(xor, (byte << 8 * at for at, byte in enumerate(memoryview(block).cast("b"))))
        code ^= rotated(word * 0xCC9E2D51 % 2**32, 15) * 0x1B873593 % 2**32
        if len(block) == 4:
            code = (rotated(code, 13) * 5 + 0xE6546B64) % 2**32
    code ^= len(data)
    for shift, factor in ((16, 0x85EBCA6B), (13, 0xC2B2AE35), (16, 1)):
        code = (code ^ code >> shift) * factor % 2**32
    return (code ^ 2**31) - 2**31
