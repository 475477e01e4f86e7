import pytest
from lmms_eval.models import MODEL_REGISTRY_V2
from lmms_eval.models.registry_v2 import ModelManifest


@pytest.fixture
def plug_in(monkeypatch):
    """Register a wrapper class with the harness for one test, and return its name."""
    for table in ("_manifests", "_alias_to_model_id"):
        monkeypatch.setattr(MODEL_REGISTRY_V2, table, dict(getattr(MODEL_REGISTRY_V2, table)))

    def register(wrapper):
        kind = "simple_class_path" if wrapper.is_simple else "chat_class_path"
        path = f"{wrapper.__module__}.{wrapper.__name__}"
        MODEL_REGISTRY_V2.register_manifest(ModelManifest(wrapper.__name__, **{kind: path}))
        return wrapper.__name__

    return register
