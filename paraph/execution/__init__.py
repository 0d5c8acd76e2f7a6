"""Runs GraphQL operations against a Strawberry schema, from plans compiled once per document."""
