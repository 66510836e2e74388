"""Sweeps over many scenes show every one of them."""

import numpy as np
import pytest
import xarray as xr
from matplotlib.text import Text

from pingfield.figures.sweep import draw_sweep


@pytest.mark.parametrize("shape", [(24, 1, 1), (24, 2, 1), (11, 12, 3), (8, 20, 9)])
def test_no_label_is_dropped_or_clipped(shape):
    scenes = [f"k {number} + texture 20" for number in range(shape[0])]
    coords = {"scene": scenes, "cells": np.arange(shape[1]), "pings": np.arange(shape[2])}
    data = xr.Dataset({"pd": (list(coords), np.random.default_rng(0).random(shape))}, coords)
    figure = draw_sweep(data)
    figure.draw_without_rendering()
    texts = [text for text in figure.findobj(Text) if text.get_visible()]
    for scene in scenes:
        box = next(text for text in texts if scene in text.get_text()).get_window_extent()
        assert all(figure.bbox.contains(*corner) for corner in box.corners())
