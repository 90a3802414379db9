output: null
k: 20
