class: recbole_macl.models.baselines.vsknn:VSKNN
neighbours: 500
recent_sessions: 5000
last_item_weight: 1.0
seen_weight: 1.0
position_decay: div
match_decay: div
idf_weight: 0.0
