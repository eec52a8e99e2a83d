"""Skills: which data to read for an event, and how to judge the facts found in it."""
