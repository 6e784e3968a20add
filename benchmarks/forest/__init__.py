"""The forest and its explanations beside their peers."""
