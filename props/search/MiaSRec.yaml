learning_rate: {loguniform: [0.0005, 0.01]}
hidden_dropout_prob: {uniform: [0.1, 0.5]}
item_dropout: {uniform: [0.1, 0.5]}
n_layers: [1, 2]
best_intent_share: [0.5, 0.7, 0.9]
temperature: {loguniform: [0.05, 0.12]}
