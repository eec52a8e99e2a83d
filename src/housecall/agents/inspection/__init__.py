"""The inspect agent: what will page next. `observing` looks, `ledger` remembers, and `digest` tells."""
