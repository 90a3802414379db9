output: null
