host: 127.0.0.1
port: 8000
workers: 1
token: null
exclude: []
images: null
compile: true
use_gpu: false
