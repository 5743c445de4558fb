"""The documents of the HTTP API. The service builds them and the client reads them."""
