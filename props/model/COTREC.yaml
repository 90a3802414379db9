class: recbole_macl.models.baselines.cotrec:COTREC
hidden_size: 100
n_layers: 2
temperature: 0.1
contrast_temperature: 0.2
# The paper's 0.001 and 0.005 weigh sums over a batch of 100. Our losses are means.
session_weight: 0.1
divergence_weight: 0.5
perturbation: 0.5
