class: recbole_macl.models.baselines.dgnn:DGNN
hidden_size: 100
n_layers: 2
step: 2
n_heads: 4
hidden_dropout_prob: 0.5
attn_dropout_prob: 0.5
weight_decay: 0.00001
