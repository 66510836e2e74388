"""What a user states of a track."""

from pydantic import Field

from pingfield.inference.plan import SearchPlan


class TrackPlan(SearchPlan):
    """The extent of a search, what is uncertain, and how fast the source may go."""

    max_speed_m_s: float = Field(10, gt=0, le=50)
    """The top speed that the tracker allows."""
