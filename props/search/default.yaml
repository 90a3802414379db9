# For a model with no file of its own. A key that the model does not take is passed over.
learning_rate: {loguniform: [0.0005, 0.01]}
hidden_dropout_prob: {uniform: [0.1, 0.7]}
dropout_prob: {uniform: [0.1, 0.7]}
embedding_size: [64, 100, 128]
weight_decay: [0.0, 0.000001, 0.00001]
