learning_rate: {loguniform: [0.0005, 0.01]}
n_layers: [1, 2, 3]
temperature: {loguniform: [0.05, 0.15]}
session_weight: {loguniform: [0.01, 1.0]}
divergence_weight: {loguniform: [0.05, 1.0]}
