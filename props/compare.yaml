seeds: null
datasets: null
sweep: null
