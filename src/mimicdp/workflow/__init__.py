"""What the rules ask of the package while Snakemake plans. Nothing here imports a heavy library."""
