"""One typed check, compiled to SQL by one engine. Nothing here knows where a check was written."""
