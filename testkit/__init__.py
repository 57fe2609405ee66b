"""What tests and benchmarks share: servers, generated texts, labelled data and fault trials."""
