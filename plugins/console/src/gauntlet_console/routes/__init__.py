"""The pages, the actions and the JSON API."""
