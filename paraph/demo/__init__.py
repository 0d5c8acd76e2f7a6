"""`paraph demo`: sample schemes, people and processes."""
