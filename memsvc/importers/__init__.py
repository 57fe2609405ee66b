"""Reading the files that people have, and exports."""
