class: recbole_macl.models.baselines.repeat:Repeat
