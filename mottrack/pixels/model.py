"""An object-detection model from Hugging Face or from a folder, run by transformers."""

from __future__ import annotations

from pathlib import Path
from typing import Any

import numpy as np

from mottrack.errors import InputError, SettingsError, needs_extra
from mottrack.file_names import looks_like_path
from mottrack.picture import Picture


class ModelDetector:
    """Only safetensors weights and transformers' own architectures are loaded, so a model never runs code."""

    def __init__(self, name: str, least_score: float, device: str | None) -> None:
        path = Path(name).expanduser()
        if path.is_dir():
            name = str(path)
        elif path.exists() or looks_like_path(name):
            cause = "is a file" if path.exists() else "does not exist"
            raise InputError(path, None, f"{cause}; --detector takes a model's folder, or its name on Hugging Face")
        with needs_extra("detect", "--detector"):
            import torch
            import transformers
        transformers.logging.set_verbosity_error()
        transformers.logging.disable_progress_bar()
        self.device = device or ("cuda" if torch.cuda.is_available() else "mps" if torch.mps.is_available() else "cpu")
        self._least_score = least_score
        try:
            self._processor: Any = transformers.AutoImageProcessor.from_pretrained(name, trust_remote_code=False)
            self._model: Any = transformers.AutoModelForObjectDetection.from_pretrained(
                name, trust_remote_code=False, use_safetensors=True
            )
            self._model.to(self.device).eval()
        except (OSError, ValueError, ImportError, RuntimeError, AssertionError) as error:
            cause = " ".join(str(error).split())[:240]
            raise SettingsError(f"the detector {name} cannot be loaded on {self.device}: {cause}") from None
        self.class_names = {int(number): label for number, label in self._model.config.id2label.items()}

    def detect(self, picture: Picture) -> np.ndarray:
        """(n, 6) x1, y1, x2, y2, score, class."""
        import torch

        image = np.ascontiguousarray(picture.to_bgr()[:, :, ::-1])
        inputs = self._processor(images=[image], return_tensors="pt", input_data_format="channels_last")
        with torch.inference_mode():
            outputs = self._model(**inputs.to(self.device))
        (found,) = self._processor.post_process_object_detection(outputs, self._least_score, [image.shape[:2]])
        return np.column_stack([found[key].cpu().double().numpy() for key in ("boxes", "scores", "labels")])
