"""Running shell commands that can be frozen, thawed and ended as whole process trees."""
