convert:
  format: srgnn
# The #nowplaying data, as GCE-GNN's authors split it. Each file is verified by its git blob id.
release:
  url: https://raw.githubusercontent.com/CCIIPLab/GCE-GNN/212575302e42d64b8cf0b9ffe1b71b0db398d5be/datasets
  folder: Nowplaying
  files:
    all_train_seq.txt: "b59c8469886d777aa7cbfda02e428c2bf0baeba1"
    test.txt: "34217632a9224e608721f95b48d8610f65b5684d"
