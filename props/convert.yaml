format: table
session_col: null
user_col: null
time_col: null
time_format: null
session_gap: null
min_item_count: 5
sample: 1.0
split: [7, 2, 1]
split_dates: null
max_session_length: 51

modalities: [image, text]
text_encoder: sentence-transformers/all-MiniLM-L6-v2
image_encoder: microsoft/resnet-18
mask_model: distilbert/distilbert-base-uncased
augmentations: [all]
plugins: []
content_size: 100
enable_amp: true
preview: false
ray_address: null
