"""Readers that turn other products' schemes into Paraph documents."""
