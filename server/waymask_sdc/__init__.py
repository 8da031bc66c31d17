"""Statistical disclosure control on any table."""
