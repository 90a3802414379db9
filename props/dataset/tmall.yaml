convert:
  format: srgnn
# The IJCAI-15 data, as GCE-GNN's authors split it. Each file is verified by its git blob id.
release:
  url: https://raw.githubusercontent.com/CCIIPLab/GCE-GNN/212575302e42d64b8cf0b9ffe1b71b0db398d5be/datasets
  folder: Tmall
  files:
    all_train_seq.txt: "7d9ca17927bdfc21abcd89dd6a526baf3e36cbf7"
    test.txt: "0c1f10aa88390c4f7249b0cb97f652cbaccf1e63"
