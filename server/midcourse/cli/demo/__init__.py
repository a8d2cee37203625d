"""`midcourse demo`: a tour in which everything is real but the model."""
