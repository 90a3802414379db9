class: recbole_macl.models.pop:Pop
