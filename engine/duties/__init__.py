"""What the scheduler does with each kind of work in the queue."""
