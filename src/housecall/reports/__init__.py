"""Views of a report: terminal, JSON, Markdown and HTML. They do no I/O and read no clock."""
