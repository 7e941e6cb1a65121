"""What starts a run: slots, Run now and webhooks."""
