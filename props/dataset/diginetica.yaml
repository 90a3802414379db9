convert:
  format: srgnn
# The CIKM Cup 2016 data, as GCE-GNN's authors split it. Each file is verified by its git blob id.
release:
  url: https://raw.githubusercontent.com/CCIIPLab/GCE-GNN/212575302e42d64b8cf0b9ffe1b71b0db398d5be/datasets
  folder: diginetica
  files:
    all_train_seq.txt: "36b70a2d734695c8bf9a90682c9626b3cf129c5f"
    test.txt: "fe1c961c48b5fe0d082493d37045393b52b1f114"
