"""What will page next: facts about trends, limits and expiries, judged as of the end of the data."""
