modalities: [image, text]
text_encoder: auto
image_encoder: microsoft/resnet-18
mask_model: auto
augmentations: [swap, registered]
plugins: []
content_size: 100
enable_amp: true
preview: false
ray_address: null
