learning_rate: {loguniform: [0.0005, 0.01]}
hidden_dropout_prob: {uniform: [0.1, 0.7]}
n_layers: [1, 2]
filter_share: [0.3, 0.5, 0.7, 0.9]
low_frequencies: [1, 5, 9]
