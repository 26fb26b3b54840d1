"""What the commands do, step by step. The command line only reads their arguments."""
