similarity_share: {uniform: [0.2, 1.0]}
ridge: {loguniform: [1.0, 100.0]}
follower_decay: {loguniform: [0.25, 8.0]}
history_decay: {loguniform: [0.5, 8.0]}
time_decay: {loguniform: [4.0, 256.0]}
