"""Each report's saved tables, worked out by pandas. A function has its notebook's name and parameters."""

import re
from collections import Counter

import numpy as np
import pandas as pd


def with_titles(table, data):
    titles = table.movie_id.map(data.movies.set_index("movie_id").title)
    return table.assign(title=titles.fillna("Film " + table.movie_id.astype(str)))


def best_first(table, value, then):
    return table.loc[table.assign(order=-table[value].round(10)).sort_values(["order", *then.split()]).index]


def top_movies(data, min_ratings=100, top_n=10, genre=None, released_from=None, rated_to=None):
    ratings, movies = data.ratings, data.movies
    if genre:
        movies = movies[[genre.title() in names for names in movies.genres]]
    if released_from:
        movies = movies[movies.year >= released_from]
    if rated_to:
        ratings = ratings[pd.to_datetime(ratings.rated_at, unit="s").dt.year <= rated_to]
    ratings = ratings[ratings.movie_id.isin(movies.movie_id)]
    by_film = ratings.groupby("movie_id").rating
    films = with_titles(by_film.agg(avg_rating="mean", ratings="size").reset_index(), data)
    raw = best_first(films, "avg_rating", "movie_id")[["movie_id", "title", "avg_rating", "ratings"]]

    residuals = ratings.rating - by_film.transform("mean")
    margin = 1.96 * np.sqrt((residuals**2).sum() / (len(ratings) - len(films)) / (films.ratings + 20))
    bayes = (by_film.sum().to_numpy() + 20 * ratings.rating.mean()) / (films.ratings + 20)
    films = films.assign(bayes_rating=bayes, low=bayes - margin, high=np.minimum(5, bayes + margin))
    columns = ["movie_id", "title", "bayes_rating", "low", "high", "avg_rating", "ratings"]
    return {
        "top_movies": raw[raw.ratings >= min_ratings].head(top_n),
        "raw_top": raw.head(top_n),
        "bayesian_top": best_first(films, "bayes_rating", "movie_id")[columns].head(top_n),
    }


def genres(data):
    tagged = data.movies.explode("genres").rename(columns={"genres": "genre"})
    tagged = tagged[~tagged.genre.isin(["unknown", "(no genres listed)"])]
    rated = data.ratings.merge(tagged[["movie_id", "genre"]])
    table = rated.groupby("genre").rating.agg(ratings="size", avg_rating="mean").query("ratings >= 100")
    table.insert(0, "films", tagged.genre.value_counts())
    table.insert(2, "percent_of_ratings", 100 * table.ratings / len(data.ratings))

    pairs = rated.merge(tagged[["movie_id", "genre"]].rename(columns={"genre": "other"})).query("genre != other")
    pairs = pairs[pairs.genre.isin(table.index) & pairs.other.isin(table.index)]
    pairs = pairs.groupby(["genre", "other"]).size().reset_index(name="ratings")
    pairs["percent_of_genre"] = 100 * pairs.ratings / pairs.genre.map(table.ratings)
    return {
        "genres": best_first(table.reset_index(), "ratings", "genre"),
        "genre_pairs": best_first(pairs, "percent_of_genre", "genre other"),
    }


def trends(data):
    ratings = data.ratings.merge(data.movies[["movie_id", "year"]], how="left")
    moment = pd.to_datetime(ratings.rated_at, unit="s").dt
    ratings["period"] = moment.strftime("%Y" if np.ptp(moment.year) >= 4 else "%Y-%m")
    ratings["release_year"] = ratings.year
    ratings["film_age"] = (moment.year - ratings.year).where(lambda age: age >= 0)
    views = {"over_time": "period", "by_release_year": "release_year", "by_film_age": "film_age"}
    return {
        name: ratings.groupby(key).rating.agg(ratings="size", avg_rating="mean").reset_index()
        for name, key in views.items()
    }


def audiences(data):
    ratings = data.ratings.assign(lean=data.ratings.rating - data.ratings.groupby("movie_id").rating.transform("mean"))
    raters = ratings.groupby("user_id", as_index=False).agg(
        ratings=("rating", "size"), avg_rating=("rating", "mean"), lean=("lean", "mean")
    )
    labels = np.array(["1–49", "50–99", "100–199", "200–499", "500–999", "1,000 or more"])
    activity = raters.groupby(np.digitize(raters.ratings, [50, 100, 200, 500, 1000])).ratings
    activity = activity.agg(raters="size", ratings="sum")
    activity.insert(0, "ratings_each", labels[activity.index])
    regulars = raters[raters.ratings >= 50]
    tables = {
        "activity": activity.assign(percent_of_ratings=100 * activity.ratings / len(ratings)),
        "raters": best_first(raters, "ratings", "user_id"),
        "most_generous": regulars.nlargest(5, "lean"),
        "harshest": regulars.nsmallest(5, "lean"),
    }
    if data.users is None:
        return tables
    people = raters.merge(data.users)
    bands = ["under 18", "18–24", "25–34", "35–44", "45–49", "50–55", "56 and over"]
    people["age"] = pd.cut(people.age, [0, 18, 25, 35, 45, 50, 56, 200], right=False, labels=bands)

    def by(name):
        totals = {"raters": ("ratings", "size"), "ratings": ("ratings", "sum")}
        means = {"avg_rating": ("avg_rating", "mean"), "lean": ("lean", "mean")}
        return people.groupby(name, observed=True).agg(**totals, **means).reset_index().astype({name: str})

    return tables | {
        "by_age": by("age"),
        "by_gender": best_first(by("gender"), "raters", "gender"),
        "by_occupation": best_first(by("occupation"), "lean", "occupation"),
    }


def similar_movies(data, title=None, max_per_user=500):
    ratings = data.ratings.assign(y=data.ratings.rating - data.ratings.groupby("user_id").rating.transform("mean"))
    film = ratings.movie_id.value_counts().idxmax()
    if title:
        (film,) = data.movies.movie_id[data.movies.title.str.fullmatch(rf"{title}( \(\d+\))?", na=False)]
    others = ratings[ratings.movie_id != film].sort_values(["user_id", "rated_at", "movie_id"])
    others = others.groupby("user_id").tail(max_per_user).pivot(index="user_id", columns="movie_id", values="y")
    chosen = ratings[ratings.movie_id == film].set_index("user_id").y
    others = others.reindex(chosen.index)

    rows = []
    for movie_id, column in others.loc[:, others.count() >= 20].items():
        y = column.dropna()
        x = chosen[y.index]
        cosine = x @ y / np.linalg.norm(x) / np.linalg.norm(y)
        rows.append((movie_id, cosine * len(y) / (len(y) + 50), cosine, len(y)))
    table = with_titles(pd.DataFrame(rows, columns=["movie_id", "similarity", "cosine", "common_raters"]), data)
    table = table[["movie_id", "title", "similarity", "cosine", "common_raters"]]
    return {"similar_movies": best_first(table, "similarity", "movie_id").head(10)}


def word_count(data, ignore="", min_length=1):
    titles = data.movies.title.dropna().str.replace(r"\(\d{4}\)\s*$", "", regex=True).str.replace("a.k.a.", "")
    counts = Counter(re.findall(r"[^\W_]+(?:'[^\W_]+)*", " ".join(titles).replace("İ", "I").lower().replace("’", "'")))
    table = pd.DataFrame(counts.items(), columns=["word", "occurrences"])
    table["percent_of_words"] = 100 * table.occurrences / counts.total()
    table = table[~table.word.isin(ignore.split(",")) & (table.word.str.len() >= min_length)]
    return {"top_words": best_first(table, "occurrences", "word").head(15)}
