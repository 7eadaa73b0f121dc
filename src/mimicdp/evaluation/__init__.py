"""AUC, bootstrap, tables and claims."""
