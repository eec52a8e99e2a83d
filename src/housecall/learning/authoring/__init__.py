"""Skills that write and mend themselves, from what the sources really hold. All that they do is propose."""
