"""How well Housecall learns."""
