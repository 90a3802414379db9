# Section 6.2: without the item-level contrast.
extends: MACL
item_weight: 0.0
