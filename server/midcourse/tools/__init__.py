"""What the model does to the world."""
