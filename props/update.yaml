events: null
output: null
min_item_count: null
epochs: 1
replay: 10.0
rate_share: 0.2
use_gpu: true
show_progress: true
