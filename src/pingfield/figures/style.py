"""One style for journals: column widths, 8 pt type, and lines that differ in grey as in colour.

The user's own matplotlib settings win over it, but in the workflow, where the config decides.
Every study imports this module, so it imports matplotlib only when something is drawn.
"""

from collections.abc import Callable, Iterable, Iterator
from contextlib import AbstractContextManager, contextmanager
from functools import partial, wraps
from io import BytesIO
from itertools import chain, repeat
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, ParamSpec, TypeVar, get_args

import numpy as np
import xarray as xr
from cycler import cycler
from numpy.typing import ArrayLike
from pydantic import Field

from pingfield.errors import InputError
from pingfield.io.files import atomic
from pingfield.runtime.units import with_interval
from pingfield.settings import Settings, Several

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure
else:
    Axes = Figure = Any

P = ParamSpec("P")
R = TypeVar("R")

COLUMN_IN = 3.4
PAGE_IN = 7.0
# Okabe and Ito's colours, which stay distinct under colour blindness.
COLOURS = ("#0072B2", "#D55E00", "#009E73", "#000000", "#CC79A7", "#E69F00", "#56B4E9")
DASHES = ("-", "--", "-.", ":", (0, (6, 1, 1, 1, 1, 1)), (0, (7, 2)), (0, (2, 1)))
MARKERS = ("o", "s", "^", "D", "v", "P", "X")
GREY = "0.55"

Format = Literal["pdf", "png", "svg", "eps", "tiff"]
FORMATS = get_args(Format)

_RC: Any = {
    "font.size": 8,
    "axes.titlesize": "medium",
    "figure.titlesize": "medium",
    "axes.titlelocation": "left",
    "legend.frameon": False,
    "legend.handlelength": 2.6,
    "axes.linewidth": 0.6,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.prop_cycle": cycler(color=COLOURS) + cycler(linestyle=DASHES),
    "lines.linewidth": 1.1,
    "lines.markersize": 3.5,
    "image.cmap": "cividis",
    "figure.constrained_layout.use": True,
    "savefig.dpi": 300,
    "pdf.fonttype": 42,
    "ps.fonttype": 42,
}
# Without this, matplotlib gives a layout back to a figure from which it has been taken.
_NO_LAYOUT: Any = {"figure.constrained_layout.use": False}
_SMALLER = "xtick.labelsize", "ytick.labelsize", "legend.fontsize", "legend.title_fontsize"


class FigureSettings(Settings):
    """A config's `figures`."""

    column_width_in: float = Field(COLUMN_IN, ge=1, le=20)
    """The width of a figure of one column."""
    page_width_in: float = Field(PAGE_IN, ge=1, le=40)
    """The width of a wide one."""
    font: Several[str] | None = None
    """An installed font, or a family such as serif. Of a list, the first that is installed."""
    font_size_pt: float = Field(8, ge=4, le=40)
    """The size of the axes' labels. Ticks and legends are an eighth smaller."""
    formats: Several[Format] = ("pdf", "png")
    """The files to write. The PNG is always among them, since the report shows it."""

    def files(self, stem: str) -> list[str]:
        return [f"{stem}.{suffix}" for suffix in dict.fromkeys([*self.formats, "png"])]


_looks: list[FigureSettings] = []


@contextmanager
def configured(look: FigureSettings) -> Iterator[None]:
    """Draw and save in a config's look, whatever the user's matplotlib settings."""
    from matplotlib.font_manager import FontProperties, findfont

    try:
        if look.font:
            findfont(FontProperties(family=list(look.font)), fallback_to_default=False)
    except ValueError:
        raise InputError(f"figures.font: {' or '.join(look.font or ())} is not installed") from None
    _looks.append(look)
    try:
        yield
    finally:
        _looks.pop()


def _settings() -> Any:
    """The style, as matplotlib's settings. One that differs from matplotlib's default stays."""
    from matplotlib import rcParams, rcParamsDefault

    def smaller(size_pt: float) -> dict[str, float]:
        return dict.fromkeys(_SMALLER, size_pt * 7 / 8)

    if _looks:
        size_pt, font = _looks[-1].font_size_pt, _looks[-1].font
        fonts = {"font.family": [*font, "DejaVu Sans"]} if font else {}  # For signs that it lacks.
        return _RC | {"font.size": size_pt} | smaller(size_pt) | fonts
    keys: Any = [*_RC, *_SMALLER]
    theirs = {key: rcParams[key] for key in keys if rcParams[key] != rcParamsDefault[key]}
    return _RC | smaller(theirs.get("font.size", _RC["font.size"])) | theirs


def journal(function: Callable[P, R]) -> Callable[P, R]:
    """Run `function` in the journal style, and leave the user's matplotlib settings alone."""

    @wraps(function)
    def styled(*args: P.args, **kwargs: P.kwargs) -> R:
        from matplotlib.figure import Figure

        with _rc_context(_settings()):
            result = function(*args, **kwargs)
        if isinstance(result, Figure):  # A notebook then shows it without pyplot.
            result._repr_png_ = partial(_inline, result)  # type: ignore[attr-defined]
        return result

    return styled


def blank(*, wide: bool = False, height_in: float = 2.6) -> Figure:
    """An empty figure one column wide, or a page wide."""
    from matplotlib import rcParams, rcParamsDefault
    from matplotlib.figure import Figure

    if not _looks and rcParams["figure.figsize"] != rcParamsDefault["figure.figsize"]:
        return Figure()
    look = _looks[-1] if _looks else FigureSettings()
    width_in, usual_in = (
        (look.page_width_in, PAGE_IN) if wide else (look.column_width_in, COLUMN_IN)
    )
    return Figure(figsize=(width_in, height_in * width_in / usual_in))


def panels(
    rows: int = 1, columns: int = 1, *, wide: bool = False, height_in: float = 2.6, **subplots: Any
) -> tuple[Figure, Any]:
    """A figure one column wide, or a page wide, and its axes."""
    figure = blank(wide=wide, height_in=height_in)
    return figure, figure.subplots(rows, columns, **subplots)


def lettered(panels: Iterable[Axes], titles: Iterable[str] = ()) -> None:
    """Title the panels (a), (b), ..."""
    for index, (axes, title) in enumerate(zip(panels, chain(titles, repeat("")), strict=False)):
        axes.set_title(f"({chr(ord('a') + index)}) {title}")


def line(series: int) -> dict[str, Any]:
    """The colour and dash of curve number `series`, as keywords for `plot`."""
    colours = _settings()["axes.prop_cycle"].by_key().get("color", COLOURS)
    return {"color": colours[series % len(colours)], "linestyle": DASHES[series % len(DASHES)]}


def marker(series: int) -> dict[str, Any]:
    """The colour and symbol of the points that go with curve number `series`."""
    return line(series) | {"marker": MARKERS[series % len(MARKERS)], "linestyle": "none"}


def points(
    axes: Axes, x: ArrayLike, data: xr.Dataset, name: str, series: int = 0, **errorbar: Any
) -> Any:
    """Monte Carlo estimates `data[name]`, with bars from `name_low` to `name_high`.

    With `horizontal=True` the estimates run along the x axis, and `x` gives their heights.
    """
    value, low, high = (data[key].to_numpy() for key in with_interval(name))
    bars = np.maximum([value - low, high - value], 0).reshape(2, -1)
    look: dict[str, Any] = marker(series) | {"elinewidth": 0.7} | errorbar
    if look.pop("horizontal", False):
        return axes.errorbar(value, x, xerr=bars, **look)
    return axes.errorbar(x, value, bars, **look)


def published(axes: Axes, x: ArrayLike, y: ArrayLike, series: int = 0, **plot: Any) -> Any:
    """A paper's own values, as large open markers."""
    look: dict[str, Any] = marker(series) | {"markersize": 6.5, "fillstyle": "none", "zorder": 4}
    return axes.plot(x, y, **(look | plot))


def legend_below(figure: Any, columns: int | None = None, **legend: Any) -> None:
    """One legend under all panels of a figure or subfigure: each label once, the papers' last."""
    entries: dict[str, Any] = {}
    for axes in figure.axes:
        handles, labels = axes.get_legend_handles_labels()
        entries |= dict(zip(labels, handles, strict=True))
    if labels := sorted(entries, key=lambda text: text.startswith("Published")):
        columns = columns or (len(labels) if len(labels) < 7 else 4)
        legend = {"loc": "outside lower center", "ncols": columns} | legend
        figure.legend([entries[text] for text in labels], labels, **legend)


def label_stand_in(figure: Figure, text: str = "Synthetic stand-in for the authors' data") -> None:
    """Say on the figure itself that it does not show the paper's recording or site."""
    figure.suptitle(text, x=0.99, ha="right", fontsize="small", fontstyle="italic", color="0.3")


def state_values(figure: Figure, text: str) -> None:
    """Record the values that a figure shows. Its PNG holds them, and its caption ends in them."""
    figure.set_label(text)


@journal
def rendered(figure: Figure, kind: str) -> BytesIO:
    """The content of a file in one of the `FORMATS`."""
    content, described = BytesIO(), figure.get_label()
    png: dict[str, Any] = {
        "metadata": {"Description": described} if described else None,
        "pil_kwargs": {"compress_level": 3},
    }
    options = {"png": png, "tiff": {"pil_kwargs": {"compression": "tiff_lzw"}}}
    with _rc_context(_NO_LAYOUT):
        figure.savefig(content, format=kind, **options.get(kind, {}))
    return content


def _inline(figure: Figure) -> tuple[bytes, dict[str, int]]:
    with _laid_out(figure):
        return rendered(figure, "png").getvalue(), {"width": round(120 * figure.get_figwidth())}


def save(figure: Figure, *paths: str | Path) -> None:
    """Write atomically, in the format that each suffix names. One layout serves them all."""
    kinds = {path: Path(path).suffix.removeprefix(".").lower() for path in paths}
    for path in (path for path in paths if kinds[path] not in FORMATS):
        raise InputError(f"{path}: a figure's name must end in .pdf, .png, .svg, .eps or .tiff")
    with _laid_out(figure):
        for path, kind in kinds.items():
            content = rendered(figure, kind)  # On a full disk the PDF writer would not say why.
            with atomic(path) as partial:
                partial.write_bytes(content.getvalue())


@contextmanager
def _laid_out(figure: Figure) -> Iterator[None]:
    """Matplotlib would otherwise lay the figure out, and draw it twice, for each file."""
    engine, dpi = figure.get_layout_engine(), figure.dpi
    try:
        with _rc_context((settings := _settings()) | _NO_LAYOUT):
            figure.dpi = settings["savefig.dpi"]
            if engine:
                engine.execute(figure)
            figure.set_layout_engine(None)
        yield
    finally:
        figure.dpi = dpi
        figure.set_layout_engine(engine)


def _rc_context(settings: Any) -> AbstractContextManager[None]:
    from matplotlib import rc_context

    return rc_context(settings)
