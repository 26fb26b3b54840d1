"""The machines that solve the tasks symbol by symbol."""
