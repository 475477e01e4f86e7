import os
from types import SimpleNamespace

current_platform = SimpleNamespace(device_type=os.environ.get("SCRIPTED_DEVICE", "cuda"))
