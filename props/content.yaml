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
