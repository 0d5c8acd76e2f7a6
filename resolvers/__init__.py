"""What each operation does with a request: its arguments, batch loading, a call on the engine."""
