learning_rate: {loguniform: [0.0005, 0.01]}
hidden_dropout_prob: {uniform: [0.1, 0.7]}
n_layers: [1, 2, 4]
step: [1, 2]
weight_decay: [0.0, 0.000001, 0.00001]
