"""Questions, their pictures and the prompts made from them."""
