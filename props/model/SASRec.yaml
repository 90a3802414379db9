class: recbole_macl.models.stock:SASRec
hidden_size: 100
