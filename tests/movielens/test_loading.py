import csv
import io
import os
import re
import shutil
import subprocess
import sys
import zipfile

import pandas as pd
import pytest

import workbench
from tests.capped import run_capped
from tests.movielens import made_up
from tests.storage.faults import FAULTS, at_each_step, fails_with_little_room
from workbench import DataError, UsageError, limits
from workbench.movielens import reading

CSV_TEXT = {
    "ratings": "1\t10\t4.0\t900000000\n2\t10\t0.5\t900000001\n2\t20\t5.0\t900000002\n",
    "movies": '10\tCafé, The ("Le" 2001) (1999) \t1999\tAction|Comedy\n20\tUndated\t\\N\t(no genres listed)\n',
    "tags": "1\t10\ttwo lines and a tab\t900000000\n1\t20\tNA\t900000001\n",
}
TEXT = {
    "ml-100k": {
        "ratings": "1\t10\t4\t900000000\n2\t20\t1\t900000001\n",
        "movies": '10\t"Café" (1999) (V)\t1999\tAction|Comedy\n20\tunknown\t\\N\tunknown\n',
        "users": "1\t24\tM\twriter\t01234\n",
    },
    "ml-1m": {
        "ratings": "1\t10\t4\t900000000\n",
        "movies": "10\tCafé: Part 2 (1999)\t1999\tAction|Comedy\n",
        "users": "1\t25\tF\tprogrammer\t01234-5678\n",
    },
    "ml-10m": {
        "ratings": "1\t10\t4.5\t900000000\n1\t20\t4\t900000001\n",
        "movies": "10\tCafé (1999)\t1999\tAction\n",
        "tags": "1\t10\t:-D\t900000000\n1\t10\tsee also:\t900000001\n",
    },
    **dict.fromkeys(["ml-20m", "ml-25m", "ml-32m", "ml-latest-small"], CSV_TEXT),
}
RATINGS = made_up.CSV["ratings.csv"]


def stored(wb, data):
    paths = {table: getattr(data, table) for table in ("ratings", "movies", "users", "tags")}
    return {table: b"".join(wb.fs.lines(path)).decode() for table, path in paths.items() if path}


def frame(wb, path):
    text = io.BytesIO(b"".join(wb.fs.lines(path)))
    return pd.read_csv(text, sep="\t", header=None, quoting=csv.QUOTE_NONE, keep_default_na=False)


@pytest.mark.parametrize("name", TEXT)
def test_each_release_is_normalized(local, tmp_path, name):
    data = local.load_movielens(name, source=made_up.write(tmp_path, name))
    assert stored(local, data) == TEXT[name]
    assert data.rows == {table: text.count("\n") for table, text in TEXT[name].items()}


def test_the_tables_read_the_files(wb, tmp_path):
    wb.use(wb.load_movielens("ml-20m", source=made_up.write(tmp_path, "ml-20m")))
    film = wb.sql("SELECT * FROM movies WHERE year = 1999").iloc[0].to_dict()
    assert film == {
        "movie_id": 10,
        "title": 'Café, The ("Le" 2001) (1999) ',
        "year": 1999,
        "genres": ["Action", "Comedy"],
    }
    assert wb.sql("SELECT * FROM ratings WHERE user_id = 1").to_dict("records") == [
        {"user_id": 1, "movie_id": 10, "rating": 4.0, "rated_at": 900000000}
    ]


def test_the_sample_needs_no_download(local):
    data = local.load_movielens("ml-sample")
    assert data.rows == {"ratings": 100_004, "movies": 9066}
    assert (data.users, data.tags) == (None, None)
    assert local.fs.head(data.ratings, 2) == "1\t31\t2.5\t1260759144\n1\t1029\t3.0\t1260759179\n"
    local.use(data)
    assert local.sql("SELECT COUNT(*) FROM ratings JOIN movies USING (movie_id) WHERE title IS NULL").iat[0, 0] == 7


@pytest.mark.parametrize("rows", [1, 400_003])
def test_synthetic_is_seeded_and_labelled(local, rows):
    data = local.load_movielens("synthetic", rows=rows)
    ratings = frame(local, data.ratings)
    assert len(ratings) == rows
    assert not ratings.duplicated([0, 1]).any()
    assert set(ratings[1]) <= set(frame(local, data.movies)[0])
    assert "Synthetic" in data.origin
    local.fs.rm(data.ratings, recursive=True)
    assert frame(local, local.load_movielens("synthetic", rows=rows).ratings).equals(ratings)


@pytest.mark.parametrize(
    ("name", "folder", "separator", "encoding"),
    [
        ("ml-1m", "ml-1m-excerpt", "::", "latin-1"),
        ("ml-10m", "ml-10m-excerpt", "::", "utf-8"),
        ("ml-25m", "ml-25m-excerpt", ",", "utf-8"),
        ("ml-latest-small", "ml-latest-small", ",", "utf-8"),
    ],
)
def test_real_files_equal_pandas(local, shared_data, tmp_path, name, folder, separator, encoding):
    source = made_up.write(tmp_path, name)
    shutil.copytree(shared_data / folder, source, dirs_exist_ok=True, copy_function=shutil.copyfile)
    source.chmod(0o700)
    data = local.load_movielens(name, source=source)
    for table, columns in {"ratings": [0, 1, 2, 3], "movies": [0, 1, 3], "tags": [0, 1, 2, 3]}.items():
        for file in (shared_data / folder).glob(f"{table}.*"):
            options = {"header": None, "quoting": csv.QUOTE_NONE} if separator == "::" else {}
            expected = pd.read_csv(file, sep=separator, encoding=encoding, engine="python", na_filter=False, **options)
            assert frame(local, getattr(data, table))[columns].values.tolist() == expected.values.tolist()


def test_ml_100k_ratings_are_the_same_bytes(local, shared_data):
    data = local.load_movielens("ml-100k", source=shared_data / "ml-100k")
    assert b"".join(local.fs.lines(data.ratings)) == (shared_data / "ml-100k" / "u.data").read_bytes()
    assert data.rows == {"ratings": 100_000, "movies": 1682, "users": 943}
    assert "Misérables, Les (1995)" in set(frame(local, data.movies)[1])


@pytest.mark.parametrize(
    "ratings",
    [
        "\ufeff" + RATINGS,
        RATINGS.replace("\r\n", "\r"),
        RATINGS.replace(",", ";").replace(".", ","),
        RATINGS.replace(",", "\t").upper(),
        "My ratings,,,\n\n" + RATINGS.replace("\r\n2,20", "\n\n,,,\n  \n2,20") + "\n\n",
        RATINGS.replace(",", " , "),
        ',rating,"movie_id",user id,timestamp\n0,4.0,010,1,900000000\n1,0.5,10.0,2,900000001\n2,"5.0",20,2,900000002',
    ],
)
def test_a_file_as_people_save_it_gives_the_clean_result(local, tmp_path, ratings):
    source = made_up.write(tmp_path, "ml-25m", {"ratings.csv": ratings})
    assert stored(local, local.load_movielens("ml-25m", source=source)) == CSV_TEXT


def test_spaces_after_separators_are_not_part_of_titles_or_genres(local, tmp_path):
    spaced = re.sub(r",(?! )", ", ", made_up.CSV["movies.csv"])
    source = made_up.write(tmp_path, "ml-25m", {"movies.csv": spaced})
    assert stored(local, local.load_movielens("ml-25m", source=source))["movies"] == CSV_TEXT["movies"].replace(
        " \t", "\t"
    )


@pytest.mark.parametrize(
    ("name", "file", "content", "message"),
    [
        ("ml-25m", "ratings.csv", RATINGS + "3,10\n", "ratings.csv: Line 5 has 2 fields.*'3,10'"),
        ("ml-25m", "ratings.csv", RATINGS + "3,10,,9\n", "rating should be a number of stars up to 5, but is ''"),
        ("ml-25m", "ratings.csv", RATINGS + "3,10,45,9\n", "but is '45'"),
        ("ml-25m", "ratings.csv", RATINGS + "3,10,4,9.65E+08\n", "a time in Unix seconds, but is '9.65E"),
        ("ml-25m", "ratings.csv", RATINGS.partition("\n")[2], "no header line"),
        ("ml-25m", "ratings.csv", RATINGS.partition("\n")[0], "file of ratings is empty"),
        ("ml-25m", "ratings.csv", RATINGS.encode("utf-16"), "not in the encoding UTF-8"),
        ("ml-25m", "movies.csv", made_up.CSV["movies.csv"].encode("cp1252"), "not in the encoding UTF-8"),
        ("ml-25m", "movies.csv", 'movieId,title,genres\n1,a,"open\n2,b,c\n', "quote"),
        ("ml-25m", "movies.csv", None, "no folder with movies.csv"),
        ("ml-1m", "movies.dat", "1::Café::Drama".encode(), "saved again in the encoding UTF-8"),
        ("ml-100k", "u.data", "1,2,3,4\n", "separated by '\\\\t'"),
        ("ml-1m", "ratings.dat", "1::2::3\n", "separated by '::', not 4: '1::2::3'"),
    ],
)
def test_a_bad_file_is_named_and_nothing_is_lost(local, tmp_path, name, file, content, message):
    data = local.load_movielens(name, source=made_up.write(tmp_path / "good", name))
    with pytest.raises(DataError, match=message):
        local.load_movielens(name, source=made_up.write(tmp_path / "bad", name, {file: content}))
    assert stored(local, data) == TEXT[name]


@pytest.mark.parametrize("size", range(1, 40, 3))
def test_blocks_end_between_rows(local, tmp_path, monkeypatch, size):
    monkeypatch.setattr(reading, "_BLOCK_CHARACTERS", size)
    assert stored(local, local.load_movielens("ml-25m", source=made_up.write(tmp_path, "ml-25m"))) == CSV_TEXT


def test_nested_and_rezipped_sources_are_the_same_data(local, tmp_path):
    inner = made_up.write(tmp_path / "top" / "My Downloads" / "ml-1m (2)", "ml-1m")
    (inner / "movies.dat").rename(inner / "Movies.DAT")
    archive = shutil.make_archive(tmp_path / "again", "zip", tmp_path / "top")
    data = local.load_movielens("ml-1m", source=archive)
    written = local.fs.entries(data.ratings)
    assert local.load_movielens("ML-1M", source=tmp_path / "top") == local.load_movielens("ml-1m") == data
    assert local.fs.entries(data.ratings) == written
    with pytest.raises(DataError, match="named like those of ml-1m or ml-10m"):
        local.load_movielens("ml-100k", source=archive)
    with pytest.raises(DataError, match="no zip archive"):
        local.load_movielens("ml-1m", source=inner / "ratings.dat")
    made_up.write(tmp_path / "top" / "other", "ml-1m")
    with pytest.raises(DataError, match="several releases"):
        local.load_movielens("ml-1m", source=tmp_path / "top")


def test_input_past_a_limit_is_refused_under_a_memory_cap(tmp_path):
    os.truncate(made_up.write(tmp_path / "line", "ml-25m") / "ratings.csv", limits.GIB + 1)
    with zipfile.ZipFile(tmp_path / "bomb.zip", "w") as archive:
        for name, content in made_up.CSV.items():
            archive.writestr(name, content)
        archive.getinfo("ratings.csv").file_size = limits.UNPACKED_BYTES  # The reader never goes past this size.
    run_capped(
        f"""
        wb = workbench.connect()
        for name, message in ("line", "longer than the limit"), ("bomb.zip", "unpacks to more than"):
            with pytest.raises(workbench.LimitError, match=message):
                wb.load_movielens("ml-25m", {str(tmp_path)!r} + "/" + name)
        assert wb.tables().empty
        """,
        gib=1,
    )


def test_other_files_replace_the_data_unless_a_session_is_using_it(local, tmp_path):
    first = made_up.write(tmp_path / "first", "ml-1m")
    second = made_up.write(tmp_path / "second", "ml-1m", {"ratings.dat": "7::10::1::9\n", "users.dat": None})
    mine = local.load_movielens("ml-1m", source=first)
    with workbench.connect() as other:
        theirs = other.load_movielens("ml-1m", source=second)
        assert other.sql(f"SELECT user_id FROM {theirs.database}.ratings").iat[0, 0] == 7
    assert stored(local, mine) == TEXT["ml-1m"]
    again = local.load_movielens("ml-1m", source=second)
    assert (again.ratings, again.users) == (mine.ratings, None)
    assert local.fs.head(again.ratings) == "7\t10\t1\t9\n"


def test_a_job_cannot_replace_the_data(local, tmp_path):
    data = local.load_movielens("ml-1m", source=made_up.write(tmp_path, "ml-1m"))
    with pytest.raises(workbench.JobError, match="no job's output"):
        local.stream("cat", input=data.movies, output=data.ratings, overwrite=True)
    assert stored(local, data) == TEXT["ml-1m"]


def test_a_users_file_in_the_folder_is_not_replaced(local, tmp_path):
    data = local.load_movielens("ml-1m", source=made_up.write(tmp_path, "ml-1m"))
    local.fs.write_bytes(f"{data.ratings}/mine.tsv", b"9\t9\t5\t9\n")
    with pytest.raises(DataError, match=r"mine\.tsv"):
        local.load_movielens("ml-1m", source=tmp_path)
    assert local.fs.exists(f"{data.ratings}/mine.tsv")


@pytest.mark.parametrize(
    "arguments",
    [
        {"name": "ml-2k"},
        {"name": "ml-sample", "source": "."},
        {"name": "ml-1m", "rows": 5},
        *({"name": "synthetic", "rows": rows} for rows in (0, 1.5, "5", [5], float("nan"), float("inf"))),
        {"name": "ml-1m", "source": 5},
    ],
)
def test_arguments_that_make_no_sense_are_refused(local, arguments):
    with pytest.raises(UsageError):
        local.load_movielens(**arguments)


@pytest.mark.parametrize(
    "fault", [fault if fault == "kill" else pytest.param(fault, marks=pytest.mark.exhaustive) for fault in FAULTS]
)
def test_a_load_cut_at_any_step_leaves_one_version_whole(wb, tmp_path, fault, request):
    old = made_up.write(tmp_path / "old", "ml-32m", {"tags.csv": None})
    changes = {"ratings.csv": RATINGS + "3,20,1.0,9", "movies.csv": "movieId,title,genres\n1,a,b", "tags.csv": None}
    new = made_up.write(tmp_path / "new", "ml-32m", changes)

    def load(source):
        with workbench.connect() as session:
            data = session.load_movielens("ml-32m", source=source)
            return [text.count("\n") for text in stored(session, data).values()]

    load(old)
    for _ in at_each_step(fault, f"wb.load_movielens('ml-32m', source={str(new)!r})"):
        assert load(None) in ([3, 2], [4, 1])
        assert load(old) == [3, 2]


@pytest.mark.exhaustive
@pytest.mark.parametrize("fault", FAULTS)
def test_a_first_load_cut_at_any_step_is_completed_by_the_next(wb, fault):
    rows = 70 + list(FAULTS).index(fault)
    for _ in at_each_step(fault, f"wb.load_movielens('synthetic', rows={rows})", sql=True):
        data = wb.load_movielens("synthetic", rows=rows)
        assert len(wb.sql(f"SELECT * FROM {data.database}.ratings")) == rows
        wb.sql(f"DROP DATABASE {data.database} CASCADE")
        wb.fs.rm(f"{data.ratings}/..", recursive=True)


def test_a_full_disk_leaves_the_old_data(local, tmp_path):
    with workbench.connect() as earlier:
        data = earlier.load_movielens("ml-25m", source=made_up.write(tmp_path / "old", "ml-25m"))
    new = made_up.write(tmp_path / "new", "ml-25m", {"ratings.csv": RATINGS + "3,20,1.0,9\n" * 20_000})
    fails_with_little_room(f"wb.load_movielens('ml-25m', source={str(new)!r})", 100_000)
    assert stored(local, data) == CSV_TEXT


def test_eight_sessions_load_one_data_set(wb):
    program = (
        "import workbench; wb = workbench.connect(); wb.use(wb.load_movielens('synthetic', rows=5008)); "
        "print(len(wb.sql('SELECT * FROM ratings')))"
    )
    sessions = [subprocess.Popen([sys.executable, "-c", program], stdout=subprocess.PIPE, text=True) for _ in range(8)]
    assert [session.communicate()[0] for session in sessions] == ["5008\n"] * 8


@pytest.mark.parametrize("name", ["ml-100k", "ml-1m", "ml-25m"])
def test_the_command_says_where_the_data_is(cli, local, tmp_path, name):
    printed = cli("load", name, "--source", made_up.write(tmp_path / "source", name)).stdout
    data = local.load_movielens(name)
    assert printed == f"{data}\n" and data.database in printed and data.ratings in printed
    assert stored(local, data) == TEXT[name]
