"""Hashes, encodings and `printf`."""

import hashlib
import re
import struct
import zlib
from functools import reduce

from workbench.errors import QueryError
from workbench.hive.embedded.query.casts import cast, wrap
from workbench.hive.embedded.query.functions.numbers import round_double
from workbench.hive.embedded.query.functions.table import Section
from workbench.hive.embedded.query.problems import unsupported
from workbench.hive.embedded.query.runtime import in_python
from workbench.hive.embedded.query.values import Value, constant, fill, quote, refuse_at_run_time
from workbench.hive.types import BIGINT, BINARY, BOOLEAN, DATE, DOUBLE, INT, STRING, VOID

section = Section("Hashes, encodings and formats")

_CHARSETS = {"UTF-8", "US-ASCII", "ISO-8859-1", "UTF-16BE", "UTF-16LE"}
_SPECIFIER = re.compile(r"%([-0,+]*)(\d{0,3})(?:\.(\d\d?))?(.?)", re.DOTALL)

section.sql("md5", "bytes", STRING, "md5($0)")
section.sql("sha, sha1", "bytes", STRING, "sha1($0)")
section.function("crc32", "bytes")(in_python(BIGINT, BINARY)(zlib.crc32))
section.sql("unbase64", "string", BINARY, "from_base64($0)")
section.sql("unhex", "printable", BINARY, "CASE WHEN regexp_full_match($0, '[0-9a-fA-F]*') THEN unhex($0) END")


@section.function("base64", "primitive")
def _base64(value: Value) -> Value:
    if value.type not in (BINARY, VOID):
        raise QueryError(f"Wrong arguments: base64 takes BINARY, not {value.type}. Use base64(binary(text)).")
    return Value(f"base64({cast(value, BINARY)})", STRING)


@section.function("hex", "primitive")
def _hex(value: Value) -> Value:
    if not (value.type.is_integer or value.type.is_text or value.type == BINARY):
        raise unsupported(f"hex of {value.type}")
    return Value(f"hex({cast(value, BIGINT if value.type.is_integer else BINARY)})", STRING)


@section.function("sha2", "bytes int!")
@in_python(STRING, BINARY, INT)
def _sha2(data: bytes, bits: int) -> str | None:
    return hashlib.new(f"sha{bits or 256}", data).hexdigest() if bits in (0, 224, 256, 384, 512) else None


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
    codes = [f"coalesce({_hash_code(value)}, 0)" for value in values]
    return Value(reduce(lambda total, code: wrap(f"{total} * 31::BIGINT + {code}", INT), codes), INT)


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


@section.function("printf", "string! primitive*")
def _printf(layout: Value, *values: Value) -> Value:
    """Java's `%s`, `%d` and `%f`, with widths and flags."""
    remaining, pieces, end = list(values), [], 0
    for specifier in _SPECIFIER.finditer(layout.literal):
        pieces.append(quote(layout.literal[end : specifier.start()]))
        end = specifier.end()
        if specifier[0] in ("%%", "%n"):
            pieces.append(quote("%" if specifier[0] == "%%" else "\n"))
        elif not remaining:
            raise QueryError(f"printf has no argument for {specifier[0]}.")
        else:
            pieces.append(_printed(specifier, remaining.pop(0)))
    return Value(f"({' || '.join([*pieces, quote(layout.literal[end:])])})", STRING)


def _printed(specifier: re.Match[str], value: Value) -> str:
    flags, width, precision, letter = specifier.groups()
    is_number = (letter == "d" and value.type.is_integer and not precision) or (
        letter == "f" and value.type.is_floating
    )
    is_text = letter == "s" and flags in ("", "-") and value.type.kind not in ("DECIMAL", "BINARY", "CHAR")
    if not (is_number or is_text) or {"0", "-"} <= set(flags) or ({"0", "-"} & set(flags) and not width):
        raise unsupported(f"printf with {specifier[0]} for {value.type}")
    if is_text:
        text = f"lower({cast(value, STRING)})" if value.type == BOOLEAN else cast(value, STRING).sql
        return f"printf({quote(specifier[0])}, coalesce({text}, 'null'))"
    if letter == "f":
        value = Value(round_double(cast(value, DOUBLE), int(precision or 6)), DOUBLE)
    inexact = f"abs($0) >= 1e{15 - int(precision or 6)} OR " if letter == "f" else ""
    refusal = refuse_at_run_time("printf of NULL, or of more than 15 digits")
    return fill(f"CASE WHEN {inexact}$0 IS NULL THEN {refusal} ELSE printf($1, $0) END", value, constant(specifier[0]))
