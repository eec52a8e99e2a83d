"""The one HTTP client, shared by sources, models, devices and notifications."""
