class: recbole_macl.models.baselines.pop:Pop
