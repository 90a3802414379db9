SKNN:
  neighbours: 1500
  seen_weight: 0.3
V-SKNN:
  neighbours: 100
  last_item_weight: 3.0
  position_decay: same
  match_decay: same
MACLPlus:
  learning_rate: 0.000748
  stopping_step: 3
  temperature: 0.12
  hidden_dropout_prob: 0.424
MiaSRec:
  learning_rate: 0.00615
  stopping_step: 3
  n_layers: 1
  hidden_dropout_prob: 0.323
  item_dropout: 0.357
  best_intent_share: 0.9
  temperature: 0.106
MACL:
  learning_rate: 0.005
  stopping_step: 3
  encoder: attention
  hidden_dropout_prob: 0.4
  item_weight: 1.0
  session_weight: 0.1
  contrast_temperature: 0.2
