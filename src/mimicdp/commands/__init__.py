"""The subcommands of `mimicdp`. Each has `add_arguments`, and a `run` that returns its output."""
