"""A neural network that may be published: DP-SGD with secret randomness, paid from the ledger."""
