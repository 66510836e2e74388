"""What a user states of a track."""

from pingfield.inference.plan import SearchPlan
from pingfield.options.array import MotionOptions


class TrackPlan(MotionOptions, SearchPlan):
    """The extent of a search, what is uncertain, and how fast the source may go."""
