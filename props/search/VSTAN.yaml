neighbours: [100, 500, 1500]
last_item_weight: [0.0, 1.0, 3.0]
seen_weight: [0.0, 0.3, 1.0]
history_decay: {loguniform: [1.0, 20.0]}
time_decay: {loguniform: [2.5, 200.0]}
neighbour_decay: {loguniform: [1.0, 20.0]}
shared_item_decay: {loguniform: [1.0, 20.0]}
idf_weight: [0.0, 1.0, 5.0]
