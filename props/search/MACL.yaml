learning_rate: {loguniform: [0.0005, 0.01]}
hidden_dropout_prob: {uniform: [0.1, 0.7]}
encoder: [attention, sasrec]
item_weight: {loguniform: [0.03, 3.0]}
session_weight: {loguniform: [0.03, 3.0]}
contrast_temperature: [0.1, 0.2, 0.5, 1.0]
