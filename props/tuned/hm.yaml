SKNN:
  recent_sessions: 1000
  last_item_weight: 3.0
  seen_weight: 0.0
V-SKNN:
  last_item_weight: 3.0
  position_decay: same
  match_decay: log
  idf_weight: 5.0
AlphaFuse:
  learning_rate: 0.0109
  stopping_step: 3
  hidden_dropout_prob: 0.196
  id_share: 0.5
  temperature: 0.097
