# Section 5.5 of the paper. Each verb and each model takes the keys that it has.
hidden_size: 100
embedding_size: 100
train_batch_size: 100
learner: adam
learning_rate: 0.001
weight_decay: 0.0
average_weights: false
repeats: keep
prefixes: false
softmax: full
encoder: sasrec
item_negatives: 100
# The paper's 0.01 weighs sums over a batch of 100. Our losses are means.
item_weight: 1.0
session_weight: 1.0
id_dropout: 0.0
text_encoder: google-bert/bert-base-uncased
mask_model: google-bert/bert-base-uncased
image_encoder: googlenet
augmentations: [all]
