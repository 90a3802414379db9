SKNN: {recent_sessions: 1000, last_item_weight: 3.0, seen_weight: 0.0}
V-SKNN: {last_item_weight: 3.0, position_decay: same, match_decay: log, idf_weight: 5.0}
