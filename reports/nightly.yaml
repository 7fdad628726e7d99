# Run with `workbench report reports/nightly.yaml`. The results go to the folder `nightly`, beside this file.
title: Nightly MovieLens reports
timeout: 15m
keep: 14

parameters:
  dataset: ml-sample

reports:
  - notebook: top_movies
    matrix:
      genre: [null, Comedy, Sci-Fi]
      min_ratings: [20, 100]
  - notebook: similar_movies
    matrix:
      title: [Toy Story, The Godfather]
  - genres
  - trends
  - audiences
  - word_count
