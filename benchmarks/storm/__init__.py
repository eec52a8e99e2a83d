"""Alert storms: how fast they are stored, whether any alert is lost, and how few notifications they become."""
