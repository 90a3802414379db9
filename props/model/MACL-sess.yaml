# Section 6.2: without the session-level contrast.
extends: MACL
session_weight: 0.0
