"""Result files as pages to publish."""
