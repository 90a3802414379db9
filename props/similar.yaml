item: null
by: model
