"""The marshmallow schemas that check requests, and describe them in OpenAPI."""
