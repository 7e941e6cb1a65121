"""`apx setup`: a model, a channel, the secretary and the service, each tried before it is kept."""
