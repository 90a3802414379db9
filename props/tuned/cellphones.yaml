SKNN: {neighbours: 1500, seen_weight: 0.3}
V-SKNN: {neighbours: 100, last_item_weight: 3.0, position_decay: same, match_decay: same}
