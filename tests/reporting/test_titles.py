import pandas as pd
import pytest

from workbench import UsageError
from workbench.reporting.titles import find_film, spoken

MOVIES = pd.DataFrame(
    [
        (1, "Long Harbour, The (1972)", 1972),
        (2, "Long Harbour: Part II, The (1974)", 1974),
        (3, "Élodie (Étrange vie d'Élodie, L') (2001)", 2001),
        (4, "Tides", 1948),
        (5, "Tides", 1996),
        (6, "Eleven (a.k.a. E11even) (1995)", 1995),
        (7, "$ (1971)", 1971),
        (8, None, None),
        (9, "Storm, The (1990)", 1990),
        (10, "Storm (2005)", 2005),
    ],
    columns=["movie_id", "title", "year"],
).astype({"year": "Int64"})


def test_a_sentence_gets_the_article_in_front():
    titles = ["Storm, The (1990)", "Storm, A", "Me, Anna", "Eleven (Onze, The)"]
    assert list(map(spoken, titles)) == ["The Storm (1990)", "A Storm", *titles[2:]]


@pytest.mark.parametrize(
    ("typed", "movie_id"),
    [
        ("The Long Harbour", 1),
        ("long harbour, the (1972)", 1),
        (" LONG HARBOUR part ii ", 2),
        ("Elodie", 3),
        ("L'Étrange vie d'Élodie", 3),
        ("Tides (1996)", 5),
        ("E11even", 6),
        ("$", 7),
        ("id:8", 8),
        ("The Storm", 9),
        ("Storm", 10),
    ],
)
def test_a_title_is_found_as_people_type_it(typed, movie_id):
    assert find_film(MOVIES, typed).movie_id == movie_id


@pytest.mark.parametrize(
    ("typed", "message"),
    [
        ("Tides", r"2 films .*Tides \(1948\), id:4; Tides \(1996\), id:5"),
        ("Long Harbor", "nearest are Long Harbour"),
        ("Tides (2020)", "nearest are Tides"),
        ("id:99", "No film is called 'id:99'"),
        ("zzz", r"No film is called 'zzz'\.$"),
    ],
)
def test_an_unclear_title_gets_the_candidates(typed, message):
    with pytest.raises(UsageError, match=message):
        find_film(MOVIES, typed)
