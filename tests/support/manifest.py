from lmms_eval.models.registry_v2 import ModelManifest

MANIFEST = ModelManifest("scripted", "support.scripted.Simple", "support.scripted.Chat")
