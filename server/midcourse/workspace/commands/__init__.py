"""What the text of a shell command says that it will do."""
