learning_rate: {loguniform: [0.003, 0.05]}
hidden_dropout_prob: {uniform: [0.1, 0.5]}
id_share: [0.5, 0.75, 1.0]
temperature: {loguniform: [0.04, 0.15]}
