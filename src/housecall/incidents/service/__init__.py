"""Everything that `housecall serve` does between a stored alert and a sent notification."""
