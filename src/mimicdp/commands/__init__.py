"""The subcommands of `mimicdp`. Each returns the text to print."""
