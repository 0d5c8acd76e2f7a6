"""The API's shape and its descriptions. The types read the engine's records as they are."""
