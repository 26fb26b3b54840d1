"""From a reply to an outcome. Pure: no pytest, SDK or I/O."""
