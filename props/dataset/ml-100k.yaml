# MovieLens 100k (GroupLens), which ships inside RecBole. A pause in a user's rating ends a session.
convert:
  session_gap: 1min
  repeats: keep
  text_cols: [movie_title, release_year, class]
