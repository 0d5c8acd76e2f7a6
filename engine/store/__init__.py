"""Tables, the writer and the queries. Written once with SQLAlchemy Core, for both databases."""
