"""`apx setup` configures a model, a channel, the secretary and the service, and tests each before it is kept."""
