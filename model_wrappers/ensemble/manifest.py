"""The entry point that tells lmms-eval of `--model ettc`."""

from lmms_eval.models.registry_v2 import ModelManifest

MANIFEST = ModelManifest("ettc", chat_class_path="ettc_lmms.model_wrappers.ensemble.model.Ensemble")
