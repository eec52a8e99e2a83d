"""Live sources: what they are asked, how they are reached, and one module or package for each kind."""
