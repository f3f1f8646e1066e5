"""The keys of a model config. Plain dataclasses, so that prediction can use them without a validator."""

from dataclasses import dataclass, field
from typing import Annotated, Literal

from annotated_types import Ge, Gt, Interval, MaxLen, MinLen

PROFILES = ("full", "quick", "sample")
DEFAULT_PROFILE = "quick"
DEFAULT_MODEL = "patchnet"
DEFAULT_MODELS = {"pages": DEFAULT_MODEL, "snippets": "lpq-svm", "glyphs": "glyphnet"}
AUTO = "auto"  # as a value: the config's own, unless a sweep finds a better one

Count = Annotated[int, Ge(1)]
Share = Annotated[float, Interval(ge=0, le=1)]
Amount = Annotated[float, Ge(0)]
Blocks = tuple[Annotated[tuple[Count, ...], MinLen(1)], ...]
Dropout = Annotated[float, Interval(ge=0, lt=1)]
HeadKind = Literal["single", "weighted", "multi"]

UNUSED_BY_TRAINER = {
    "classical": ("network", "schedule", "augmentation", "probe"),
    "probe": ("schedule", "classifier", "network.dropout"),
    "lightning": ("probe", "classifier"),
}
# By key: the views, networks, classifiers or decays that read it.
USED_ONLY_BY = {
    "view.line_height": ("patches", "texture"),
    "view.threshold": ("page", "texture"),
    "view.scale": ("crops",),
    **dict.fromkeys(("view.pen", "view.frame", "view.isolate"), ("glyph",)),
    **dict.fromkeys(("view.windows", "view.region"), ("texture",)),
    "network.blocks": ("convnet", "unpadded", "residual", "branched"),
    "network.branches": ("branched",),
    "network.block_dropout": ("unpadded",),
    **dict.fromkeys(
        ("network.backbone", "network.stages", "network.weights", "network.frozen"), ("backbone",)
    ),
    "classifier.neighbours": ("knn", "vote"),
    "classifier.trees": ("forest", "vote"),
    **dict.fromkeys(("classifier.cost", "classifier.gamma"), ("svm", "vote")),
    **dict.fromkeys(("classifier.hidden", "classifier.penalty"), ("mlp",)),
    "schedule.halve_every": ("halving",),
}


class Section:
    """A part of a config, in which an unknown key is an error."""

    __pydantic_config__ = {"extra": "forbid", "allow_inf_nan": False}  # noqa: RUF012


@dataclass(frozen=True)
class SplitConfig(Section):
    """How a collection is split into training, validation and test pages."""

    by: Literal["book", "page"] = "book"
    validation: Share = 0.15
    test: Share = 0.2


@dataclass(frozen=True)
class ViewConfig(Section):
    """How a page is cut into inputs."""

    name: Literal["patches", "page", "crops", "glyph", "texture"]
    size: Annotated[int, Interval(ge=32, le=1024)]  # side of one input, in pixels
    inputs: Annotated[int, Interval(ge=1, le=256)] = 1  # read from a page to answer
    first_inputs: Count | None = None  # where these plainly agree, the others are not read
    training_inputs: Count = 1  # cached from a page to train on
    margin: Amount = 0.0  # how much larger those are, as a share of `size`, to leave room for zoom
    line_height: Annotated[int, Interval(ge=8, le=256)] = 32  # patches: pixels from one line to the next
    threshold: bool = True  # page, texture: black and white, or else grey
    scale: Annotated[float, Interval(gt=0, le=4)] = 0.5  # crops: of the page
    pen: Annotated[float, Interval(ge=0, le=0.2)] = 0.0  # glyph: finer strokes grow to this share of it
    frame: Share = 0.0  # glyph: the least of the image that is kept, so that size can tell c from C
    isolate: bool = False  # glyph: first find the character in a photograph, among lines, shadows and a desk
    windows: Annotated[tuple[Annotated[int, Interval(ge=3, le=31)], ...], MinLen(1)] = (3,)  # texture
    # texture: `line` is the whole image, scaled to a height of `size`. If not given, pages get patches.
    region: Literal["whole", "line", "patches"] | None = None
    version: Literal[1, 2] = 2  # a model keeps the version that it was trained with, and so its pixels

    def __post_init__(self) -> None:
        # A model file's JSON gives a list.
        object.__setattr__(self, "windows", tuple(self.windows))
        if any(window % 2 == 0 for window in self.windows):
            raise ValueError("`view.windows` must be odd numbers.")


@dataclass(frozen=True)
class NetworkConfig(Section):
    """A network's trunk, pooling and dense layers."""

    name: Literal["convnet", "backbone", "unpadded", "residual", "branched"]
    blocks: Blocks = ()  # filters of each convolution
    branches: Annotated[tuple[Blocks, ...], MaxLen(8)] = ()  # branched: the blocks of each, until they merge
    block_dropout: Dropout = 0.0  # unpadded: between blocks
    backbone: str = ""  # a timm model name
    stages: Count | None = None  # of the backbone to keep; all if not given
    pretrained: bool = True
    weights: str | None = None  # a local file in place of the download
    start: str | None = None  # a model file, or a bundled model, whose weights are taken in their place
    frozen: Share = 0.0  # of the backbone's layers, from the input
    pooling: Literal["mean", "covariance", "flatten"] = "mean"
    dense: tuple[Count, ...] = ()
    dense_batch_norm: bool = False
    dropout: Dropout = 0.0
    towers: dict[str, tuple[Count, ...]] = field(default_factory=dict)  # dense layers of one head, by name


@dataclass(frozen=True)
class ClassifierConfig(Section):
    """A scikit-learn classifier of the `texture` view, in place of a network."""

    name: Literal["knn", "forest", "svm", "vote", "mlp"]
    standardise: bool = False  # each feature to unit variance, which lifts the rare codes
    components: Count | None = None  # principal components to keep; the features themselves if not given
    neighbours: Count = 3
    trees: Count = 200
    cost: Annotated[float, Gt(0)] = 10.0  # svm: C
    gamma: Annotated[float, Gt(0)] = 1.0  # svm: in multiples of scikit-learn's `scale`
    hidden: Annotated[tuple[Count, ...], MinLen(1)] = (128, 64)
    penalty: Amount = 0.01  # mlp: on its squared weights


@dataclass(frozen=True)
class HeadConfig(Section):
    """An output beside the label. Its targets are in the collection's column of the same name."""

    kind: HeadKind = "single"
    table: str | None = None  # or else in this table: a row for each class, and a 0 or 1 for each target
    weight: Amount = 1.0  # of its loss, beside 1 for the label's

    def __post_init__(self) -> None:
        if self.table and self.kind != "multi":
            raise ValueError("a head with a `table` needs `kind: multi`.")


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
    stretch: Annotated[float, Interval(ge=0, lt=1)] = 0.0  # of the width against the height
    wobble: Annotated[float, Interval(ge=0, le=0.25)] = 0.0  # smooth bending, as a share of the side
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
    """How Lightning trains a network."""

    steps: Count = 1000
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
    devices: Count | None = None  # GPUs, or processes on a machine with none; all GPUs if not given

    @property
    def needs_validation(self) -> bool:
        return self.patience is not None or self.decay == "plateau"


@dataclass(frozen=True)
class ProbeConfig(Section):
    """A linear probe: the heads are fitted in closed form on a trunk that is wholly frozen."""

    penalty: Annotated[float, Gt(0)] = 0.03  # of the ridge regression
    class_balance: Share = 0.3  # 0 weights classes by their number of books, 1 evenly
    keep_classes: bool = True  # those of a starting model that the collection lacks
    orientation: bool = True  # also fit a head that notices turned and mirrored pages


@dataclass(frozen=True)
class ModelConfig(Section):
    """Everything that says how one model is made."""

    name: str
    view: ViewConfig
    network: NetworkConfig = field(default_factory=lambda: NetworkConfig("convnet"))
    schedule: ScheduleConfig = field(default_factory=ScheduleConfig)
    augmentation: AugmentationConfig = field(default_factory=AugmentationConfig)
    classifier: ClassifierConfig | None = None
    probe: ProbeConfig | None = None
    heads: dict[str, HeadConfig] = field(default_factory=dict)
    target_precision: Annotated[float, Interval(gt=0, lt=1)] = 0.95  # among pages marked `ok`
    route_precision: Annotated[float, Interval(gt=0, lt=1)] | None = None  # of a taxonomy's routes, if higher
    profile: str = DEFAULT_PROFILE
    seed: Annotated[int, Interval(ge=0, lt=2**32)] = 0

    def __post_init__(self) -> None:
        if (self.view.name == "texture") != bool(self.classifier):
            raise ValueError("the `texture` view and a `classifier` go together. Give both, or neither.")
        if self.classifier and self.heads:
            raise ValueError("a `classifier` answers the label alone. Take out `heads`, or use a network.")
        if not self.classifier and not (self.network.blocks or self.network.backbone):
            raise ValueError("`network` needs `blocks` or a `backbone`.")
        if self.network.name == "branched" and len(set(map(len, self.network.branches))) != 1:
            raise ValueError("`network.branches` must list branches with equally many blocks.")
        if unknown := sorted(set(self.network.towers) - {"label", *self.heads}):
            raise ValueError(f"`network.towers` names `{unknown[0]}`, which is not among the `heads`.")
        if self.starts_from and self.network.weights:
            raise ValueError("`network.start` and `network.weights` both give weights. Set one to null.")
        if self.trainer == "probe" and self.network.pooling == "flatten":
            raise ValueError("a `probe` needs pooled features. Change `network.pooling`.")

    @property
    def starts_from(self) -> str | None:
        return self.network.start if self.network.pretrained else None

    @property
    def trainer(self) -> Literal["classical", "probe", "lightning"]:
        """What fits this model. A probe fits only the heads; any other layer needs Lightning."""
        if self.classifier:
            return "classical"
        network = self.network
        frozen = network.name == "backbone" and network.pretrained and network.frozen == 1
        return "probe" if self.probe and frozen and not (network.dense or network.towers) else "lightning"

    @property
    def has_orientation_head(self) -> bool:
        if self.trainer == "probe":
            return bool(self.probe and self.probe.orientation)
        return self.trainer == "lightning" and self.schedule.turned > 0

    @property
    def unused(self) -> tuple[str, ...]:
        """The sections and dotted keys that have no effect on this model."""
        chosen: dict[str, str] = {
            "view": self.view.name,
            "network": self.network.name,
            "schedule": self.schedule.decay,
        }
        chosen["classifier"] = self.classifier.name if self.classifier else ""
        idle = [key for key, users in USED_ONLY_BY.items() if chosen[key.partition(".")[0]] not in users]
        return (*UNUSED_BY_TRAINER[self.trainer], *idle)
