"""What can be acted on, and the actions declared for it. Only `guard` may change anything."""
