"""Testing a world model's predictions on the deep states of an exploration that it never saw."""

import numpy as np

from rayworld.data.dataset import Dataset
from rayworld.data.images import as_picture
from rayworld.data.recordings import read_recordings
from rayworld.data.tensors import read_tensors
from rayworld.dreamer.networks import Networks
from rayworld.dreamer.prediction import SEEN, deep_windows, forecast
from rayworld.report.pictures import prediction_film
from rayworld.rollout.pixels.jobs import ProbeJob

FILMED_WINDOWS = 6


def probe(job: ProbeJob) -> dict[str, float]:
    """Empty if the game's episodes are all too short."""
    if not (windows := deep_windows(list(read_recordings(Dataset.open(job.dataset))))):
        return {}
    result = forecast(Networks.restore(read_tensors(job.weights)), *windows)
    shown = np.unique(np.linspace(0, result.truth.shape[1] - 1, FILMED_WINDOWS, dtype=int))
    truth, predicted = ([[as_picture(image) for image in row[shown]] for row in frames] for frames in result)
    job.film.write(prediction_film(np.array(truth), np.array(predicted), SEEN))
    return result.errors()
