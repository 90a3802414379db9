learning_rate: {loguniform: [0.0005, 0.01]}
weight_decay: [0.0, 0.000001, 0.00001, 0.0001]
step: [1, 2]
