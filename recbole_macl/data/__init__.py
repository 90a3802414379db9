"""Sessions: cutting and splitting them, their atomic files, and their batches."""
