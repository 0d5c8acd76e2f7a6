"""The parts of one running server that all calls share."""
