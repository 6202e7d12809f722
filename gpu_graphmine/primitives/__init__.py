"""Building blocks that several algorithm families share, written once for both devices."""
