"""A linear model whose preprocessing and training lie inside one total epsilon."""
