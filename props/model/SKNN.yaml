class: recbole_macl.models.baselines.sknn:SKNN
neighbours: 500
recent_sessions: 5000
last_item_weight: 1.0
seen_weight: 1.0
similarity: cosine
