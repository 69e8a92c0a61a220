"""Why an answer is wrong. Nothing here changes a score, and `order` says which rule speaks first."""
