"""What files may say: the models, and loading them with line numbers."""
