events: null
output: null
min_item_count: null
epochs: 1
replay: null
rate_share: 0.5
use_gpu: true
show_progress: true
