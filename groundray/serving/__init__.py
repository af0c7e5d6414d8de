"""The Ray Serve deployments and the HTTP API."""
