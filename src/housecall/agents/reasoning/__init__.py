"""The one loop in which a model explains a run, looks further, and answers questions."""
