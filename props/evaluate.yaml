output: null
targets: null
exclude_seen: null
use_gpu: true
show_progress: true
