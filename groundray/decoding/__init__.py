"""The search engine, its model adapters and the generator's inputs."""
