class: recbole_macl.models.baselines.slist:SLIST
# The authors' settings for Diginetica.
similarity_share: 0.8
ridge: 10.0
follower_decay: 1.0
history_decay: 2.0
time_decay: 128.0
