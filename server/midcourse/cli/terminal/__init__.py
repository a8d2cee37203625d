"""The interactive client. It shows the view and sends requests, and decides nothing."""
