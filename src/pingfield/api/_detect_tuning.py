"""Signal-strength tuning for `pingfield.detect`: the sonar equation (14) along a recording."""

import numpy as np

from pingfield.active.contract import page
from pingfield.active.recording.cells import Cells
from pingfield.active.recording.chain import Chain
from pingfield.active.recording.scan import ExpectedSnr
from pingfield.active.sonar_equation import MarshSchulkin, SonarEquation
from pingfield.errors import InputError, option
from pingfield.io.environments import read_environment
from pingfield.io.recordings import SOUND_SPEED_M_S
from pingfield.ocean import depth_averaged_loss, solve_whole_field
from pingfield.ocean.parabolic import depth_averaged_loss_along
from pingfield.options.detect import DetectOptions

_RANGES = 400


def sonar_tuning(cells: Cells, given: DetectOptions, start_s: float = 0.0) -> ExpectedSnr:
    """The SNR to expect of the target at each time, for a monostatic sonar."""
    if given.source_level_db is None:
        raise InputError(f"an environment is only for SST, which needs {option('source_level_db')}")
    if given.part(Chain).function is not page:
        raise InputError(f"SST tunes the Page test; drop {option('detector')}")
    equation = given.part(SonarEquation)
    gain = cells.front.pulse_gain
    metres_per_s = (given.sound_speed_m_s or SOUND_SPEED_M_S) / 2
    farthest_m = max((start_s + cells.count / cells.front.cell_rate_hz) * metres_per_s, 2)
    ranges_m = np.geomspace(1, farthest_m, _RANGES)
    loss_db = _two_way_loss_db(ranges_m, given)
    return lambda times_s, background: equation.snr_db(
        np.interp((start_s + times_s) * metres_per_s, ranges_m, loss_db), background / gain
    )


def _two_way_loss_db(ranges_m: np.ndarray, given: DetectOptions) -> np.ndarray:
    environment, frequency_hz = given.environment, given.centre_frequency_hz or 0.0
    if environment is None and given.water_depth_m:
        values = {"frequency_hz": frequency_hz, "water_depth_m": given.water_depth_m}
        return 2 * MarshSchulkin.parse(values).loss_db(ranges_m)
    if environment is None or given.water_depth_m or not given.source_depth_m:
        raise InputError(
            f"SST needs either {option('water_depth_m')}, or "
            f"{option('environment', 'source_depth_m')}"
        )
    ocean = read_environment(environment)
    depths_m = [given.source_depth_m, given.receiver_depth_m or given.source_depth_m]
    # Closer in, the mean over depth of 1/R² falls as 1/r.
    solved_m = np.maximum(ranges_m, ocean.at(0).water_depth_m / 50)
    if ocean.range_dependent:
        loss_db = depth_averaged_loss_along(ocean, frequency_hz, solved_m, depths_m)
    else:
        whole = solve_whole_field(ocean, frequency_hz, solved_m.min(), max(depths_m))
        loss_db = depth_averaged_loss(whole, solved_m, depths_m)
    return loss_db.sum(axis=1) + 20 * np.log10(ranges_m / solved_m)
