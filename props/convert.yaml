format: table
session_col: null
user_col: null
time_col: null
time_format: null
session_gap: null
min_item_count: 5
sample: 1.0
split: [7, 2, 1]
split_dates: null
max_session_length: 51
