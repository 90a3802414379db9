# Defaults here, for the models that take them. This is the encoder that the authors' code uses on these sessions.
options:
  encoder: attention
convert:
  format: release
# Released by the paper's authors. Each file is verified by its git blob id.
release:
  url: https://raw.githubusercontent.com/Zhang-xiaokun/MACL/b9f58f57f0b4d3c0bfc9d39dfccfbe754027f6b7/datasets
  folder: Grocery_and_Gourmet_Food
  files:
    test.txt: "a0fd14fc2b6e292eda057db23d597c99c0150c9b"
    train.txt: "2ae4507482a60722aab181585801f972dc231dc3"
    pca/imgMatrixCroppca.npy: "f1f604c250ce956f53f680aa477cea066ae2418a"
    pca/imgMatrixGaussianNoisepca.npy: "194640524573e34ee1c2ba6015273fdc60c5d893"
    pca/imgMatrixpca.npy: "73e1a63781f647700db8c915eecca2b0ee3575ed"
    pca/textMatrixBertsubpca.npy: "cfe521bf32cdb3e9843ed75724492c251bd2542c"
    pca/textMatrixSwapwordpca.npy: "51752150e5d65d60fb99ec64e35454e247d684cf"
    pca/textMatrixpca.npy: "189b887fa0cc46f1e56d0c7523047fb241a95f5d"
