"""MACLPlus: what goes beyond the paper."""
