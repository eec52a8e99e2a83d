"""Tables in, facts out. No I/O and no clock."""
