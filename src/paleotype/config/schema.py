"""The keys of a model config. Plain dataclasses, so that prediction can use them without a validator."""

from dataclasses import dataclass, field
from typing import Annotated, Literal

from annotated_types import Ge, Gt, Interval, MinLen

PROFILES = ("full", "quick", "sample")
DEFAULT_PROFILE = "quick"
DEFAULT_MODEL = "patchnet"
AUTO = "auto"  # as a value: the config's own, unless a sweep finds a better one

Count = Annotated[int, Ge(1)]
Share = Annotated[float, Interval(ge=0, le=1)]
Amount = Annotated[float, Ge(0)]


class Section:
    __pydantic_config__ = {"extra": "forbid", "allow_inf_nan": False}  # noqa: RUF012


@dataclass(frozen=True)
class SplitConfig(Section):
    by: Literal["book", "page"] = "book"
    validation: Share = 0.15
    test: Share = 0.2


@dataclass(frozen=True)
class ViewConfig(Section):
    name: Literal["patches", "page", "crops"]
    size: Annotated[int, Interval(ge=32, le=1024)]  # side of one input, in pixels
    inputs: Annotated[int, Interval(ge=1, le=256)] = 1  # read from a page to answer
    training_inputs: Count = 1  # cached from a page to train on
    margin: Amount = 0.0  # how much larger those are, as a share of `size`, to leave room for zoom
    line_height: Annotated[int, Interval(ge=8, le=256)] = 32  # patches: pixels from one line to the next
    threshold: bool = True  # page: black and white, or else grey
    scale: Annotated[float, Interval(gt=0, le=4)] = 0.5  # crops: of the page


@dataclass(frozen=True)
class NetworkConfig(Section):
    name: Literal["convnet", "backbone"]
    blocks: tuple[Annotated[tuple[Count, ...], MinLen(1)], ...] = ()  # convnet: filters of each convolution
    backbone: str = ""  # a timm model name
    stages: Count | None = None  # of the backbone to keep; all if not given
    pretrained: bool = True
    weights: str | None = None  # a local file in place of the download
    frozen: Share = 0.0  # of the backbone's layers, from the input
    pooling: Literal["mean", "covariance", "flatten"] = "mean"
    dense: tuple[Count, ...] = ()
    dense_batch_norm: bool = False
    dropout: Annotated[float, Interval(ge=0, lt=1)] = 0.0


@dataclass(frozen=True)
class AugmentationConfig(Section):
    """Each range is the one reached at strength 1, and shrinks in proportion to the strength."""

    strength: Share = 0.5
    # A family's own strength, where it should differ from `strength`.
    geometry: Share | None = None
    ink: Share | None = None
    noise: Share | None = None
    # Geometry
    rotation: Amount = 0.0  # degrees
    shear: Amount = 0.0  # degrees
    zoom: Annotated[float, Interval(ge=0, lt=1)] = 0.0
    shift: Share = 0.0  # of the input's side
    flip: Share = 0.0  # chance
    # Ink and paper
    brightness: Share = 0.0
    gamma: Amount = 0.0
    stroke_width: Share = 0.0  # chance, as are the next two
    show_through: Share = 0.0
    binarise: Share = 0.0
    # Blur and noise
    blur: Amount = 0.0  # sigma, in pixels
    grain: Share = 0.0  # standard deviation, as a share of white
    jpeg: Share = 0.0  # chance


@dataclass(frozen=True)
class ScheduleConfig(Section):
    steps: Count
    batch_size: Annotated[int, Ge(2)] = 32
    optimizer: Literal["adam", "adamw", "nesterov"] = "adamw"
    learning_rate: Annotated[float, Gt(0)] = 1e-3
    weight_decay: Amount = 0.0
    decay: Literal["one-cycle", "plateau", "halving"] = "one-cycle"
    checks: Count = 10  # times that the validation books are scored and a checkpoint is saved
    halve_every: Count = 10  # checks
    patience: Count | None = None  # checks without a better validation loss before stopping
    label_smoothing: Share = 0.0
    class_balance: Share = 0.5  # 0 draws classes as often as they have books, 1 evenly
    turned: Annotated[float, Interval(ge=0, le=0.5)] = 0.0  # of the inputs, which teach orientation instead
    ridge: Amount = 0.0  # the penalty of a last fit of the head on whole pages; 0 leaves that out
    devices: Count | None = None  # GPUs, or processes on a machine with none; all GPUs if not given

    @property
    def needs_validation(self) -> bool:
        return self.patience is not None or self.decay == "plateau"


@dataclass(frozen=True)
class ModelConfig(Section):
    name: str
    view: ViewConfig
    network: NetworkConfig
    schedule: ScheduleConfig
    augmentation: AugmentationConfig = field(default_factory=AugmentationConfig)
    target_precision: Annotated[float, Interval(gt=0, lt=1)] = 0.95  # among pages marked `ok`
    profile: str = DEFAULT_PROFILE
    seed: Annotated[int, Interval(ge=0, lt=2**32)] = 0
