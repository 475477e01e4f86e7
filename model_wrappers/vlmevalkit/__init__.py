"""VLMEvalKit: the ensemble as one of its models, and its models as members."""
