"""What a run keeps: its folder, its SQLite file and its summary."""
