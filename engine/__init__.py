"""The product, with no GraphQL or HTTP serving in it. Start at `engine.Engine`."""
