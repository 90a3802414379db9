class: recbole_macl.models.baselines.vstan:VSTAN
# What session-rec found best for the hit rate on Diginetica.
neighbours: 1500
recent_sessions: 10000
last_item_weight: 1.0
seen_weight: 1.0
history_decay: 5.0
time_decay: 80.0
neighbour_decay: 5.0
shared_item_decay: 5.0
idf_weight: 1.0
