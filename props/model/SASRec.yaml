class: recbole_macl.models.baselines.stock:SASRec
hidden_size: 100
