learning_rate: {loguniform: [0.0005, 0.01]}
hidden_dropout_prob: {uniform: [0.0, 0.5]}
# null is `auto`.
temperature: [null, 0.07, 0.09, 0.12, 0.15]
