"""What callers can ask of the engine, by subject. Access is enforced here and nowhere above."""
