"""Reading what people write: config, pipelines and assets."""
