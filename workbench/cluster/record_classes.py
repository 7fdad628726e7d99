"""For maintainers: `python -m workbench.cluster.record_classes` rewrites `pinned/*.classes.gz` after a change of jars.

They list the classes that a start, a job and some queries load. A stale list costs time, never correctness.
"""

import gzip
import subprocess
import tempfile
from pathlib import Path

from pyhive import hive

from workbench.cluster import control, jars
from workbench.cluster.layout import Layout, free_base_port
from workbench.cluster.processes import running_daemons
from workbench.cluster.profile import FS_SHELL, STREAMING, client_command

_QUERIES = (
    "CREATE EXTERNAL TABLE lines (a STRING, b INT) ROW FORMAT DELIMITED FIELDS TERMINATED BY '\t' LOCATION '/out'",
    "CREATE TABLE kept STORED AS ORC AS SELECT a, count(*) n, avg(b) m FROM lines GROUP BY a",
    "CREATE TABLE parts (a STRING) PARTITIONED BY (b INT) STORED AS PARQUET",
    "INSERT INTO parts VALUES ('a', 1)",
    "SELECT k.a, rank() OVER (ORDER BY n) FROM kept k LEFT JOIN parts p ON k.a = p.a ORDER BY k.a LIMIT 3",
    "SELECT * FROM lines LATERAL VIEW explode(split(a, ' ')) words",
    "SELECT a FROM lines WHERE a IN (SELECT a FROM kept)",
    "DESCRIBE FORMATTED kept",
    "DROP TABLE parts",
)


def _exercise(layout: Layout) -> None:
    subprocess.run([*client_command(layout.home, FS_SHELL), "-put", __file__, "/in"], check=True)
    job = ["-files", __file__, "-input", "/in", "-output", "/out", "-mapper", "cat", "-reducer", "cat"]
    subprocess.run([*client_command(layout.home, STREAMING), *job], check=True)
    with hive.Connection(layout.host("hiveserver"), layout.port("hiveserver")) as session:
        for query in _QUERIES:
            cursor = session.cursor()
            cursor.execute(query)
            if cursor.description:
                cursor.fetchall()


def main() -> None:
    with tempfile.TemporaryDirectory() as name:
        home = Path(name)
        option = f"-XX:DumpLoadedClassList={home}/%p.classes"
        keys = ("yarn.app.mapreduce.am.command-opts", "mapreduce.map.java.opts", "mapreduce.reduce.java.opts")
        layout = control.up(
            home, base_port=free_base_port(), settings=dict.fromkeys(keys, option), java_options=[option]
        )
        try:
            hive_list = home / f"pid{running_daemons(layout)['hiveserver'].pid}.classes"
            _exercise(layout)
        finally:
            control.down(home)
        for product, lists in {"hive": {hive_list}, "hadoop": set(home.glob("*.classes")) - {hive_list}}.items():
            lines = sorted(
                {line for path in lists for line in path.read_text().splitlines() if line[:1] != "#"}, key=_order
            )
            (jars.PINNED / f"{product}.classes.gz").write_bytes(gzip.compress("\n".join(lines).encode(), mtime=0))


def _order(line: str) -> tuple[bool, str]:
    """The lambdas, marked `@`, follow the classes that hold them."""
    return line.startswith("@"), line


if __name__ == "__main__":
    main()
