"""The Export and Import RPCs."""
