SKNN: {neighbours: 1500, similarity: jaccard}
V-SKNN: {last_item_weight: 3.0, position_decay: same, match_decay: log, idf_weight: 5.0}
