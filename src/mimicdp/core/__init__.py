"""What every layer needs: errors, files, locks, logs, migrations and metrics."""
