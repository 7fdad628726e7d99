"""Which words are reserved, and what a number's spelling says of its type."""

import re
from decimal import Decimal

from workbench.errors import QueryError
from workbench.hive.embedded.query.casts import BITS
from workbench.hive.embedded.query.values import Value, constant, decimal_constant
from workbench.hive.types import BIGINT, DOUBLE, INT, MAX_PRECISION, SMALLINT, TINYINT

RESERVED = frozenset(
    """ALL ALTER AND ANY APPLICATION ARRAY AS AUTHORIZATION BETWEEN BIGINT BINARY BOOLEAN BOTH BY CASE CAST CHAR
    COLUMN COMMIT CONF CONSTRAINT CONVERT CREATE CROSS CUBE CURRENT CURRENT_DATE CURRENT_TIMESTAMP CURSOR DATABASE
    DATE DDL DEC DECIMAL DELETE DESCRIBE DISTINCT DOUBLE DROP ELSE END EXCEPT EXCHANGE EXISTS EXTENDED EXTERNAL
    EXTRACT FALSE FETCH FLOAT FLOOR FOLLOWING FOR FORCE FOREIGN FROM FULL FUNCTION GRANT GROUP GROUPING HAVING IF
    IMPORT IN INNER INSERT INT INTEGER INTERSECT INTERVAL INTO IS JOIN LATERAL LEADING LEFT LESS LIKE LOCAL MACRO
    MAP MERGE MINUS MORE NONE NOT NULL NUMERIC OF OLDER ON ONLY OR ORDER OUT OUTER OVER PARTITION PERCENT
    PKFK_JOIN PRECEDING PRECISION PREPARE PRESERVE PRIMARY PROCEDURE QUALIFY RANGE READS REAL REDUCE REFERENCES
    REGEXP REVOKE RIGHT RLIKE ROLLBACK ROLLUP ROW ROWS SELECT SET SMALLINT SOME START SYNC TABLE TABLESAMPLE THAN
    THEN TIME TIMESTAMP TIMESTAMPLOCALTZ TO TRAILING TRANSFORM TRIGGER TRUE TRUNCATE UNBOUNDED UNION UNIQUE
    UNIQUEJOIN UPDATE USER USING VALUES VARCHAR WHEN WHERE WINDOW WITH""".split()  # noqa: SIM905
)
"""Words that are names only in backticks."""

NUMBER = re.compile(r"(\d+\.?\d*)(E[+-]?\d+)?(L|S|Y|D|BD)?", re.IGNORECASE | re.ASCII)
_SUFFIXES = {"Y": TINYINT, "S": SMALLINT, "L": BIGINT}


def number(spelling: str) -> Value:
    digits, exponent, suffix = NUMBER.findall(spelling)[0]
    if suffix in ("D", "d") or (exponent and not suffix):
        return constant(float(digits + exponent), DOUBLE)
    if suffix != suffix.upper():
        raise QueryError(f"Invalid numerical constant {spelling}: write {spelling.upper()}.")
    exact = Decimal(digits + exponent)
    if suffix != "BD" and digits.isdecimal() and not exponent:
        for integer in [_SUFFIXES[suffix]] if suffix else [INT, BIGINT]:
            if exact < 1 << (BITS[integer.kind] - 1):
                return constant(int(exact), integer)
    if suffix in _SUFFIXES or abs(exact.adjusted()) > 400:
        raise QueryError(f"Invalid numerical constant {spelling}")
    value = decimal_constant(exact)
    return value if value.type.precision <= MAX_PRECISION else constant(float(exact), DOUBLE)
