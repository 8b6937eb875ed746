"""Runs language models on any GPU through Vulkan, and on the CPU.

>>> engine = scoria.load("HuggingFaceTB/SmolLM2-135M-Instruct")
>>> print(engine.chat("Why is the sky blue?").text)
"""

from . import _core
from ._engine import Engine, load
from ._error import Error
from ._model import Model
from ._options import EngineOptions, ModelOptions, ReplyOptions
from ._stream import Answer, Stream

__all__ = ["Answer", "Engine", "EngineOptions", "Error", "Model", "ModelOptions", "ReplyOptions", "Stream", "load"]
__version__: str = _core.version
