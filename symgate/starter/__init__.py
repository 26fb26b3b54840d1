"""What `symgate init` puts in a team's repository."""
