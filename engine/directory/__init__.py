"""Identities: who they are, their groups, managers and substitutes."""
