"""Reading the panel's forms."""
