"""Recovery across four devices with injected faults, after HeraBench.

SSH, HTTP and Chromium are real. The applications behind them are simulated, and keep the ledger that is scored.
"""
