"""Where data comes from. Everything that leaves this package is typed and redacted."""
