"""A check for each exercise. It raises `Wrong` with the likely slip, or returns what the answer shows."""

from __future__ import annotations

import math
import shlex
import subprocess
import sys
import tempfile
import traceback
from collections.abc import Callable, Generator, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

from workbench.errors import UsageError, WorkbenchError
from workbench.workshop.verdict import Untried, Verdict, Wrong, filled, require

if TYPE_CHECKING:
    import pandas as pd

    from workbench.session import Session

Function = Callable[..., Any]


def check(exercise: str, *answer: Any) -> Verdict:
    """Judge the answer to an exercise, such as `check("1.1", genre_mapper)`."""
    if exercise not in CHECKS:
        raise UsageError(f"There is no exercise {exercise!r}. The exercises are {', '.join(CHECKS)}.")
    try:
        filled(*answer)
        return Verdict("right", CHECKS[exercise](*answer))
    except Untried:
        return Verdict("untried", "Fill in the gaps marked ... above, run that cell, then this one.")
    except (Wrong, WorkbenchError) as problem:
        return Verdict("wrong", str(problem))
    except Exception as error:
        lines = [frame.line for frame in traceback.extract_tb(error.__traceback__) if frame.filename != __file__]
        where = f" in `{lines[0]}`" if lines and lines[0] else ""
        return Verdict("wrong", f"Trying your answer gave {type(error).__name__}{where}: {error}")


def _parts(answer: Mapping[str, str]) -> str:
    reasons = {
        "knows which blocks make up a file": ("namenode", "One part keeps the index, and no file contents."),
        "stores the blocks": ("datanode", "The NameNode only keeps the index. Who has the disks?"),
        "decides where a task runs": ("yarn", "HDFS stores and Hive plans. Who hands out memory and cores?"),
        "turns SQL into tasks": ("hive", "Only one of the four has heard of tables."),
    }
    for duty, (part, nudge) in reasons.items():
        require(answer[duty].lower().replace(" ", "").removesuffix("s") == part, f"Look again at who {duty}. {nudge}")
    return "HDFS is the first two, YARN shares out the machines, and Hive sits on top of both."


def _genre_mapper(mapper: Function) -> str:
    pairs = _pairs(mapper(("Alien", "Horror|Sci-Fi")))
    keys = [key for key, _ in pairs]
    require(keys != ["Horror|Sci-Fi"], "The key is the whole text 'Horror|Sci-Fi'. Split it, and yield each genre.")
    require(sorted(keys) == ["Horror", "Sci-Fi"], f"Alien should give the keys Horror and Sci-Fi, and gave {keys}.")
    require(all(value == 1 for _, value in pairs), "Each value should be 1, so that the reducer can add them up.")
    return "One record can give any number of pairs."


def _spread_reducer(reducer: Function) -> str:
    [(key, spread)] = _pairs(reducer("Alien", [3.0, 5.0, 1.5, 4.0]))
    require(key == "Alien", f"The key should come out as it went in, and is {key!r}.")
    require(abs(spread) != 1, "That is the last value against the first. Values come in no order: use max and min.")
    require(spread == 3.5, f"3, 5, 1.5 and 4 are spread over 3.5 stars, and the reducer gave {spread}.")
    return "The reducer gives one answer whatever the order of the values."


def _blocks(count: Function) -> str:
    require(count(1000, 128) != 7, "Seven blocks hold only 896 MB of the 1,000. The rest needs a block too.")
    require(count(256, 128) != 3, "256 MB fill exactly two blocks; no empty third one is made.")
    for size, blocks in {1000: 8, 256: 2, 1: 1}.items():
        require(count(size, 128) == blocks, f"{size} MB take {blocks} block(s), and you gave {count(size, 128)}.")
    return "The last block is only as long as what is left, so a small file wastes no disk."


def _upload(wb: Session, path: str) -> str:
    wanted = wb.fs.absolute("workshop/mine/favourites.txt")
    require(wb.fs.exists(path), f"The file system has no {path}. Your own disk is another place: `put` copies across.")
    require(wb.fs.absolute(path) == wanted, f"The file is at {wb.fs.absolute(path)}, and should be at {wanted}.")
    require(wb.fs.read_bytes(path).strip(), "The file is there, but empty.")
    return f"Jobs on any node can now read {wanted}."


def _user_mapper(script: str) -> str:
    lines = _run_script(script, "7\t31\t2.5\t100\n9\t31\t4.0\t200\n")
    require(all("\t" in line for line in lines), f"It printed {lines[:1]}. Hadoop cuts key from value at a tab.")
    require([line.split("\t")[0] for line in lines] != ["31", "31"], "The key is still the film, not the user.")
    require(lines == ["7\t2.5", "9\t4.0"], f"Users 7 and 9 gave 2.5 and 4.0, and it printed {lines}.")
    return "The mapper's key decides what the reducer groups by; the same reducer now gives each user's mean."


def _count_reducer(script: str) -> str:
    lines = _run_script(script, "a\t4\na\t5\nb\t1\nc\t2\nc\t2\nc\t3\n")
    require(lines != ["a\t2", "b\t1"], "The last key, c, is missing: no later key arrives to push it out.")
    require(lines[:2] != ["a\t2", "b\t3"], "b has 3, a's count included. Start again from zero at each new key.")
    require(lines == ["a\t2", "b\t1", "c\t3"], f"The counts are a 2, b 1 and c 3, and it printed {lines}.")
    require(not _run_script(script, ""), "With no input it should print nothing: a reducer may get no keys.")
    return "It ends each key when the next begins, and the last one when the input ends."


def _careful_mapper(mapper: Function) -> str:
    pairs = [_pairs(mapper(line)) for line in ("7\t31\t2.5\t1", "7\t31\tfive\t1", "7\t31\t45\t1", "7\t31\t0\t1")]
    require(pairs[0] == [("31", 2.5)], f"A good row should still give ('31', 2.5), and gave {pairs[0]}.")
    require(not pairs[1], "'five' is no number, and the row should give no pair.")
    require(not pairs[2], "A rating of 45 got through. It is a number, but would spoil the mean.")
    require(not pairs[3], "A rating of 0 got through. The lowest rating is half a star.")
    require(all(_pairs(mapper(f"7\t31\t{stars}\t1")) for stars in (0.5, 5)), "0.5 and 5 are good ratings: keep them.")
    return "Rows that parse can be wrong too, and the counter will tell how many were."


def _combiner(combiner: Function) -> str:
    [(key, value)] = _pairs(combiner("31", iter([(5.0, 1), (6.0, 3)])))
    require(key == "31", "A combiner must leave the key as it is.")
    require(isinstance(value, tuple | list), "Give a (total, count), like the mapper: the reducer may get either's.")
    require(value[1] != 2, "That counts the pairs. Each may stand for several ratings already, so add their counts.")
    require(tuple(value) == (11.0, 4), f"(5.0, 1) and (6.0, 3) should combine to (11.0, 4), not {value}.")
    return "Its output looks like its input, so Hadoop can run it any number of times."


def _five_stars(mapper: Function) -> str:
    require(not _pairs(mapper("7\t31\t4.5\t1")), "A rating of 4.5 got through.")
    for spelling in ("5", "5.0"):
        pairs = _pairs(mapper(f"7\t31\t{spelling}\t1"))
        require(pairs, f"The rating {spelling!r} was dropped. Releases spell it 5 or 5.0: compare numbers, not text.")
        require([tuple(map(str, pair)) for pair in pairs] == [("7", "31")], f"Give (user, film), not {pairs[0]}.")
    return "A filter needs no shuffle, so it is the fastest kind of job."


def _frame_reducer(reducer: Function) -> str:
    import pandas as pd

    result = reducer(pd.DataFrame({"user_id": [7, 7, 9], "rating": [2.0, 4.0, 5.0]}))
    require(isinstance(result, pd.DataFrame), "Return a DataFrame: `as_index=False` keeps the key as a column.")
    require(len(result) != 1, "One row came back for two users. A frame holds many keys, so group it.")
    rows = result.reset_index(drop="user_id" in result).to_numpy().tolist()
    require(sorted(rows) == [[7, 4], [9, 5]], f"The highest ratings are 4 for user 7 and 5 for user 9, not {rows}.")
    return "One call deals with thousands of keys, which is why frames are fast."


def _most_rated(wb: Session, query: str) -> str:
    answer = _two_columns(wb, query, "the title and its number of ratings")
    require(len(answer) == 5, f"The query gives {len(answer):,} rows, and should give five.")
    counts = answer.iloc[:, 1].tolist()
    require(counts == sorted(counts, reverse=True), "The counts are not falling. ORDER BY is ascending unless told.")
    films = _rows(
        wb,
        "SELECT title, year, COUNT(*) AS ratings FROM ratings r JOIN movies m ON r.movie_id = m.movie_id "
        "GROUP BY m.movie_id, title, year",
    )
    wanted = films[films["year"].between(1980, 1989).fillna(False)].nlargest(5, "ratings", keep="all")
    for title in answer.iloc[:, 0]:
        require(
            title in set(wanted["title"]),
            f"{title} is not among them. Is the year from 1980 to 1989, and the order DESC?",
        )
    require(counts == wanted["ratings"].tolist()[:5], f"The counts should be {wanted['ratings'].tolist()[:5]}.")
    return "That is a join, a filter, an aggregate and a sort, with no mapper written."


def _films_per_genre(wb: Session, query: str) -> str:
    answer = _two_columns(wb, query, "the genre and its number of films")
    require(answer.iloc[:, 0].map(type).eq(str).all(), "Group by the exploded column, not by the whole array.")
    wanted = _rows(wb, "SELECT genres FROM movies")["genres"].explode().value_counts().to_dict()
    counts = dict(answer.to_numpy().tolist())
    require(sum(counts.values()) >= sum(wanted.values()), "Too few: a film counts once in each of its genres.")
    require(counts == wanted, f"There are {wanted.get('Drama', 0):,} dramas. Count the rows of `movies`, not ratings.")
    return "`explode` is a mapper that gives several pairs for one record."


def _report_command(command: str) -> str:
    words = shlex.split(command)
    require(words[:3] == ["workbench", "report", "top_movies"], "Start with `workbench report top_movies`.")
    given = {words[at + 1]: words[at + 2] for at in range(3, len(words) - 2) if words[at] == "-p"}
    require(len(given) == 2, "Each parameter takes three words, `-p NAME VALUE`, and there are two to set.")
    require(given == {"min_ratings": "50", "top_n": "5"}, f"That sets {given}. We want min_ratings 50 and top_n 5.")
    return "The same line works in a terminal and in cron."


def _batch(text: str) -> str:
    from workbench.reporting.batch_file import read_batch

    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "batch.yaml").write_text(text, encoding="utf-8")
        runs = [entry.values for entry in read_batch(Path(folder, "batch.yaml"), {}).entries]
    require(len(runs) == 6, f"That makes {len(runs)} run(s). Three genres times two thresholds make six.")
    wanted = {(genre, least) for genre in ("Action", "Comedy", "Drama") for least in (20, 100)}
    require({(run.get("genre"), run.get("min_ratings")) for run in runs} == wanted, "Six runs, but with other values.")
    return "A matrix runs every combination."


def _amdahl(speedup: Function) -> str:
    require(speedup(0.2, 4) >= 1, "That is the share of the time that is left. The speed-up is one over it.")
    require(not math.isclose(speedup(0.2, 4), 4), "Workers share only the parallel part; the serial part stays whole.")
    for serial, workers, wanted in [(0.2, 4, 2.5), (0, 3, 3), (1, 3, 1)]:
        found = speedup(serial, workers)
        require(math.isclose(found, wanted), f"speedup({serial}, {workers}) should be {wanted}, and is {found:.3g}.")
    return "If a fifth of a job is serial, no number of workers makes it more than five times faster."


def _pairs(result: Any) -> list[tuple[Any, Any]]:
    """What a stage yielded or returned."""
    pairs = list(result) if isinstance(result, Generator | list) else [] if result is None else [result]
    require(all(isinstance(pair, tuple) and len(pair) == 2 for pair in pairs), f"Give (key, value), not {pairs}.")
    return pairs


def _run_script(script: str, lines: str) -> list[str]:
    filled(Path(script).read_text(encoding="utf-8"))
    try:
        done = subprocess.run([sys.executable, script], input=lines, capture_output=True, text=True, timeout=30)
    except subprocess.TimeoutExpired:
        raise Wrong("The script never ended. Does a loop lack its way out?") from None
    require(done.returncode == 0, f"The script failed:\n{done.stderr.strip()}")
    return done.stdout.splitlines()


def _rows(wb: Session, query: str) -> pd.DataFrame:
    if (rows := wb.sql(query)) is None:
        raise Wrong("That is no SELECT.")
    return rows


def _two_columns(wb: Session, query: str, meaning: str) -> pd.DataFrame:
    answer = _rows(wb, query)
    require(answer.shape[1] == 2, f"Select two columns: {meaning}.")
    return answer


CHECKS: dict[str, Function] = {
    "0.1": _parts,
    "1.1": _genre_mapper,
    "1.2": _spread_reducer,
    "2.1": _upload,
    "2.2": _blocks,
    "3.1": _user_mapper,
    "3.2": _count_reducer,
    "4.1": _careful_mapper,
    "4.2": _combiner,
    "5.1": _five_stars,
    "5.2": _frame_reducer,
    "6.1": _most_rated,
    "6.2": _films_per_genre,
    "7.1": _report_command,
    "7.2": _batch,
    "8.1": _amdahl,
}
