# Section 6.2: the common ID views in place of text and photo views.
extends: MACL
views: id
