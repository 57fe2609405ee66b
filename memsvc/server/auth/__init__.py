"""Authentication, and the rights that each RPC needs."""
