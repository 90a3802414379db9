model: MACL
dataset: ml-100k
output: null
resume: null
raw_path: null
modalities: [all]
prefixes: true
MAX_ITEM_LIST_LENGTH: 50
refit: false
epochs: 50
train_batch_size: auto
learner: adam
learning_rate: 0.003
rate_decay: 0.3
stopping_step: 2
weight_decay: 0.0
weight_averaging: 0.0
clip_grad_norm: null
shuffle: true
enable_amp: true
metrics: [Hit, MRR, NDCG]
topk: [10, 20]
valid_metric: Hit@20
valid_sessions: 50000
exclude_seen: false
eval_batch_size: 512
gpu_id: null
threads: null
