"""What a repository sets up: plugins, config, assets and pipelines."""
