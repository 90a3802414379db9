class: recbole_macl.models.baselines.gcegnn:GCEGNN
# The authors' settings for Tmall.
hidden_size: 100
weight_decay: 0.00001
hops: 1
neighbour_dropout: 0.6
global_dropout: 0.5
local_dropout: 0.5
