data_path: atomic_data
preset: null
seed: 2020
use_gpu: true
show_progress: true
