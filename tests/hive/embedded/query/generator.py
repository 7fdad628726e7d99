"""Random HiveQL over the sample tables. `<kind>` in a form stands for any expression of that kind."""

import re

LEAVES = {
    "int": ["id", "y", "i", "0", "1", "2", "3", "10", "-4", "st.x", "ai[0]", "mp['k']"],
    "small": ["id", "1", "2", "3", "-2", "0"],
    "long": ["l", "5L", "3000000000"],
    "double": ["d", "f", "0.5D", "1e3", "CAST(n AS DOUBLE)"],
    "decimal": ["m", "1.5", "0.25", "100.0", "-3.125"],
    "string": ["s", "n", "w", "vc", "'a'", "''", "'12'", "' x y '", "a[1]", "st.y"],
    "date": ["dt", "DATE '2020-02-29'", "to_date(w)"],
    "timestamp": ["ts", "TIMESTAMP '2001-02-03 04:05:06'", "CAST(w AS TIMESTAMP)"],
    "boolean": ["b", "id > 2", "s IS NULL"],
    "array": ["a", "split(s, ' ')"],
}
FORMS = {
    "int": """(<int> + <int>); (<int> - <int>); (<int> * <small>); (<int> % <int>); pmod(<int>, 7); (<int> & <int>);
        length(<string>); instr(<string>, 'a'); year(<date>); month(<timestamp>); dayofweek(<date>); hour(<timestamp>);
        datediff(<date>, <date>); size(<array>); CAST(<string> AS INT); CAST(<double> AS INT); CAST(<decimal> AS INT);
        CAST(<boolean> AS INT); coalesce(<int>, <int>); IF(<boolean>, <int>, <int>); greatest(<int>, <int>);
        CASE <int> WHEN 1 THEN <int> WHEN 3 THEN 0 END; nullif(<int>, <small>); ascii(<string>); weekofyear(<date>)""",
    "long": """(<long> + <int>); (<int> DIV 3); floor(<double> % 1e9); ceil(<double> % 1e9); (<long> % 1000);
        unix_timestamp(<date>); CAST(<string> AS BIGINT); nvl(<long>, <int>)""",
    "double": """(<double> + <int>); (<double> * <decimal>); (<int> / <int>); (<double> / <double>); (<string> + 1);
        (<long> / <small>); sqrt(<double>); ln(<int>); abs(<double>); round(<double>, 2); pow(<small>, 2);
        round(<int> / 8, 2); CAST(<decimal> AS DOUBLE); coalesce(<double>, <int>); months_between(<date>, <date>);
        IF(<boolean>, <double>, <decimal>); least(<double>, <double>)""",
    "decimal": """(<decimal> + <decimal>); (<decimal> - <int>); (<decimal> * <decimal>); (<decimal> * <small>);
        (<decimal> / <int>); (<int> / <decimal>); round(<decimal>, 1); floor(<decimal>); abs(<decimal>);
        CAST(<double> AS DECIMAL(12,3)); CAST(<string> AS DECIMAL(8,2)); nvl(<decimal>, 0);
        CASE WHEN <boolean> THEN <decimal> ELSE <int> END""",
    "string": r"""concat(<string>, <string>); concat(<int>, '-', <decimal>); concat_ws('/', <string>, <array>);
        upper(<string>); lower(<string>); trim(<string>); reverse(<string>); initcap(<string>);
        substr(<string>, <small>); substr(<string>, <small>, <small>); lpad(<string>, 6, '0');
        replace(<string>, 'a', <string>); translate(<string>, 'ab1', 'x'); regexp_replace(<string>, '\\d+', '#');
        regexp_extract(<string>, '([a-z]+)', 1); <array>[0]; CAST(<date> AS STRING); CAST(<timestamp> AS STRING);
        CAST(<boolean> AS STRING); CAST(<decimal> AS STRING); CAST(<int> / 8 AS STRING); from_unixtime(<int> + 0L);
        date_format(<timestamp>, 'yyyy-MM EEE HH'); add_months(<date>, <small>); last_day(<date>);
        trunc(<date>, 'MM'); coalesce(<string>, <string>); IF(<boolean>, <string>, 'no'); md5(<string>);
        format_number(<decimal>, 1); substring_index(<string>, ' ', <small>)""",
    "date": """date_add(<date>, <small>); date_sub(<timestamp>, 40); to_date(<timestamp>); (<date> + INTERVAL 1 MONTH);
        coalesce(<date>, <date>); least(<date>, <date>)""",
    "timestamp": """CAST(<date> AS TIMESTAMP); (<timestamp> + INTERVAL 36 HOUR); IF(<boolean>, <timestamp>, <date>);
        from_utc_timestamp(<timestamp>, 'Asia/Tokyo')""",
    "boolean": """(<int> < <int>); (<int> = <string>); (<double> >= <decimal>); (<decimal> = <int>); (<long> > <int>);
        (<string> <= <string>); (<date> > <date>); (<timestamp> >= <date>); (<date> < '2000-01-01');
        (<int> <=> <int>); (<int> IN (1, 3, 7)); (<string> NOT IN ('ab', '')); (<int> BETWEEN <small> AND <int>);
        (<string> LIKE '%a%'); (<string> RLIKE '^[A-Z]'); (<boolean> AND <boolean>); (<boolean> OR <boolean>);
        (NOT <boolean>); (<double> IS NULL); array_contains(<array>, 'ab')""",
    "array": "split(<string>, '[ ,-]'); sort_array(<array>); array(concat(<string>, ''), 'z')",
}
QUERIES = [
    "SELECT id, <string> x, <decimal> z FROM v WHERE <boolean>",
    "SELECT k, count(*) n, sum(x) t, avg(z) mean FROM (SELECT <boolean> k, <int> x, <decimal> z FROM v) t GROUP BY k",
    "SELECT count(DISTINCT <string>) n, min(<date>) low, max(<double>) high FROM v",
    "SELECT id, rank() OVER (ORDER BY <int> DESC) r, sum(<long>) OVER (ORDER BY id ROWS 2 PRECEDING) t FROM v",
    "SELECT id, lag(concat(s, <string>)) OVER (PARTITION BY b ORDER BY id) x, <boolean> p FROM v",
    "SELECT t.id, name FROM (SELECT id, <int> k FROM v) t LEFT JOIN shows ON k = show_id",
    "SELECT id, item FROM v LATERAL VIEW OUTER explode(<array>) t AS item WHERE <boolean>",
    "SELECT <int> k FROM v UNION SELECT <long> FROM v",
    "SELECT id FROM v WHERE <int> IN (SELECT show_id FROM votes)",
    "SELECT id, <string> k FROM v ORDER BY k DESC, id LIMIT 4",
    "WITH t AS (SELECT <boolean> p, id % 2 q, <double> x FROM v) SELECT p, q, max(x) FROM t GROUP BY p, q WITH ROLLUP",
]


def _expand(form, random, depth):
    def hole(match):
        forms = FORMS.get(match[1])
        if not forms or not depth or random.random() < 0.25:
            leaf = random.choice(LEAVES[match[1]])
            return f"({leaf})" if " " in leaf and match[1] == "boolean" else leaf
        return _expand(random.choice(re.split(r";\s+", forms)), random, depth - 1)

    return re.sub(r"<([a-z]+)>", hole, form)


def expression(random):
    kind = random.choice(list(FORMS))
    return _expand(random.choice(re.split(r";\s+", FORMS[kind])), random, depth=2)


def query(random):
    return _expand(random.choice(QUERIES), random, depth=2)
