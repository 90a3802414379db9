class: recbole_macl.models.baselines.stock:NARM
embedding_size: 100
hidden_size: 100
