class: recbole_macl.models.stock:SRGNN
embedding_size: 100
