collect_ignore = ["runtimes"]  # their frameworks are only where `make test-runtimes` puts them
