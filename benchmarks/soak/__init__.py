"""Whether a real `housecall serve` stays the same size through half an hour of alerts, diagnoses and readers."""
