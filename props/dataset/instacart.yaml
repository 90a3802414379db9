# Defaults here, for the models that take them. This is the encoder that the authors' code uses on these sessions.
options:
  encoder: attention
convert:
  format: release
# Released by the paper's authors. Each file is verified by its git blob id.
release:
  url: https://raw.githubusercontent.com/Zhang-xiaokun/MACL/b9f58f57f0b4d3c0bfc9d39dfccfbe754027f6b7/datasets
  folder: Instacart
  files:
    test.txt: "cc03f127ed69e6070b334122fac1603bf53f33e1"
    train.txt: "d7c00560c3a070373e4b1307d56cef36f34f46b9"
    pca/textMatrixBertsubpca.npy: "7afd1b83f3d09e1a41fa3aa6ca98a26116435c34"
    pca/textMatrixSwapwordpca.npy: "d3c4800f8a2aac6aa537c4a24b53a904371ed8ff"
    pca/textMatrixpca.npy: "108d77fe15883a8f04cbe67835ef3d6f06485a85"
