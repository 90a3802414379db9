format: table
min_item_count: 5
sample: 1.0
split: [7, 2, 1]
split_dates: null
max_session_length: 51
