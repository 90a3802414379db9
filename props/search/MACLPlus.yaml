learning_rate: {loguniform: [0.0005, 0.01]}
hidden_dropout_prob: {uniform: [0.0, 0.5]}
temperature: {loguniform: [0.05, 0.2]}
