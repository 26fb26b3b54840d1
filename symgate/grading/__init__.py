"""The graders, which turn a reply into an outcome. They use no pytest, SDK or I/O."""
