learning_rate: {loguniform: [0.0005, 0.01]}
dropout_probs: [[0.1, 0.3], [0.25, 0.5], [0.5, 0.5], [0.5, 0.7]]
hidden_size: [64, 100, 200]
