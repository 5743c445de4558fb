"""The request and response models of the HTTP API, shared by the service and the client."""
