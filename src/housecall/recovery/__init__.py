"""Carries a plan out across devices: strategies on each device, replanning above them."""
