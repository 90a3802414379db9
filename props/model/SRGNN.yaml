class: recbole_macl.models.baselines.stock:SRGNN
embedding_size: 100
