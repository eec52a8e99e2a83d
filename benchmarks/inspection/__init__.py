"""How well `housecall inspect` finds what is coming, how quiet it is otherwise, and what it costs."""
