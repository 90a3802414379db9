learning_rate: {loguniform: [0.0005, 0.01]}
weight_decay: [0.000001, 0.00001, 0.0001]
neighbour_dropout: [0.0, 0.2, 0.6]
local_dropout: [0.0, 0.25, 0.5]
