"""What the owner is told: the inbox, the budget and delivery."""
