seeds: null
datasets: null
