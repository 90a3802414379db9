# Defaults here, for the models that take them. This is the encoder that the authors' code uses on these sessions.
options:
  encoder: attention
convert:
  format: release
# Released by the paper's authors. Each file is verified by its git blob id.
release:
  url: https://raw.githubusercontent.com/Zhang-xiaokun/MACL/b9f58f57f0b4d3c0bfc9d39dfccfbe754027f6b7/datasets
  folder: Cell_Phones_and_Accessories
  files:
    test.txt: "a62c5d0c60fdd0793fc1f3c817c260bcdf61a04e"
    train.txt: "20d90392d934487d398bdf28d1f7add3c4fd8a97"
    pca/imgMatrixCroppca.npy: "3242242406eebf9190ff8ea5abbc7517bad75ae2"
    pca/imgMatrixGaussianNoisepca.npy: "977a550ed5a321ff2263eb5b5d7040933799caee"
    pca/imgMatrixpca.npy: "4f7296f5812adf44ad6b861f1266dca4ba9d0a03"
    pca/textMatrixBertsubpca.npy: "d13c34e8ed2d67dc9ec53cb995d8330c2cfbd9d0"
    pca/textMatrixSwapwordpca.npy: "19f84a635c4271df7f8727c2bf23e21bd7f3b0ac"
    pca/textMatrixpca.npy: "7b4941340fff37f46a0553ae0d4ced21eccf4e77"
