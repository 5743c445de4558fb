"""Read and validate the parameters and body of a request."""
