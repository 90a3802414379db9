"""Run folders, checkpoints, and the migration of what earlier releases stored."""
