"""Log lines: their templates, how often each comes, and in what order."""
