learning_rate: {loguniform: [0.0005, 0.01]}
hidden_dropout_prob: {uniform: [0.1, 0.7]}
attn_dropout_prob: [0.1, 0.3, 0.5]
n_layers: [1, 2]
session_weight: {loguniform: [0.01, 1.0]}
