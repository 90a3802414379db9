# Section 6.3: every contrastive signal weighs the same.
extends: MACL
adaptive: false
