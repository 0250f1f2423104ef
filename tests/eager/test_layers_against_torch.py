"""Each layer of the library, and torchvision's own source, against PyTorch."""

import re
from pathlib import Path

import jitscope
import pytest
from jitscope.model.modules import module_tree
from jitscope.nn.layers import LAYERS

# The constructor, then the shape of each input. `i` marks one of indices.
CASES = """
Identity(5) 2,3
Linear(3, 4) 2,3
Linear(3, 4, bias=False, dtype=torch.float32) 5,2,3
Bilinear(3, 4, 5) 2,3 2,4
Conv1d(4, 6, 3, 2, 1, groups=2) 2,4,9
Conv2d(4, 6, (3, 1), padding='same', dilation=2, bias=False) 2,4,9,9
Conv2d(4, 6, 3, padding=(1, 2), padding_mode='reflect') 2,4,9,9
Conv2d(4, 6, 2, padding='same', padding_mode='circular') 2,4,9,9
Conv3d(4, 6, 3) 2,4,5,5,5
ConvTranspose1d(4, 6, 3, 2, 1, 1, 2) 2,4,9
ConvTranspose2d(4, 6, 3, 2, dilation=2) 2,4,5,5
ConvTranspose3d(4, 6, 2, 2) 2,4,3,3,3
BatchNorm1d(4) 2,4
BatchNorm2d(4, affine=False, momentum=None) 2,4,3,3
BatchNorm3d(4, track_running_stats=False) 2,4,3,3,3
SyncBatchNorm(4) 2,4,3
InstanceNorm1d(4) 4,5
InstanceNorm2d(4, affine=True, track_running_stats=True) 2,4,3,3
InstanceNorm3d(4) 2,4,3,3,3
LayerNorm([4, 3], bias=False) 2,4,3
RMSNorm(3) 2,3
GroupNorm(2, 4) 2,4,3
LocalResponseNorm(4, alpha=0.5) 2,6,3,3
MaxPool1d(2) 2,4,9
MaxPool2d(3, 2, 1, return_indices=True, ceil_mode=True) 2,4,9,9
MaxPool3d((1, 2, 2)) 2,4,5,5,5
AvgPool1d(2) 2,4,9
AvgPool2d(3, 2, 1, count_include_pad=False) 2,4,9,9
AvgPool3d(2) 2,4,5,5,5
LPPool2d(2, 3) 2,4,9,9
AdaptiveAvgPool1d(2) 2,4,9
AdaptiveAvgPool2d((None, 2)) 2,4,9,9
AdaptiveAvgPool3d(1) 2,4,5,5,5
AdaptiveMaxPool1d(2, True) 2,4,9
AdaptiveMaxPool2d(2) 2,4,9,9
AdaptiveMaxPool3d(2) 2,4,5,5,5
Embedding(7, 3, padding_idx=-1) i2,5
EmbeddingBag(7, 3) i2,5
Dropout(0.2) 2,3
Dropout1d() 2,3,4
Dropout2d() 2,3,4,4
Dropout3d() 2,3,4,4,4
AlphaDropout() 2,3
PReLU(3) 2,3
Threshold(0.1, 20) 2,3
GELU('tanh') 2,3
LeakyReLU(0.2) 2,3
GLU() 2,4
Softmax(1) 2,3
LogSoftmax(dim=-1) 2,3
Softmin(1) 2,3
Softmax2d() 2,3,4,4
Flatten() 2,3,4
Unflatten(1, (2, 3)) 2,6
PixelShuffle(2) 2,8,3,3
PixelUnshuffle(2) 2,2,4,4
ChannelShuffle(2) 2,4,3,3
Unfold(2) 2,3,4,4
Fold((4, 4), 2) 2,12,9
Upsample(scale_factor=2) 2,3,4
Upsample((5, 7), mode='bicubic', align_corners=True) 2,3,4,4
Upsample(scale_factor=1.5, mode='trilinear') 2,3,4,4,4
Upsample(2, mode='area') 2,3,4,4
UpsamplingNearest2d(scale_factor=2) 2,3,4,4
UpsamplingBilinear2d(7) 2,3,4,4
CosineSimilarity(0) 2,3 2,3
PairwiseDistance() 2,3 2,3
RNNCell(3, 4, nonlinearity='relu') 2,3
GRUCell(3, 4, False) 3
LSTMCell(3, 4) 2,3
RNN(3, 4, 2, 'relu') 5,2,3
GRU(3, 4, bias=False, batch_first=True) 5,2,3 1,5,4
LSTM(3, 4, 2, bidirectional=True, proj_size=2) 5,2,3
LSTM(3, 4) 5,3
MultiheadAttention(8, 2) 5,2,8 4,2,8 4,2,8 2,4
MultiheadAttention(8, 2, bias=False) 5,8 4,8 4,8
MultiheadAttention(8, 2, add_bias_kv=True, add_zero_attn=True, kdim=3, vdim=5, batch_first=True) 2,5,8 2,4,3 2,4,5 2,4
TransformerEncoderLayer(8, 2, 16, activation=F.gelu, norm_first=True) 5,2,8 4,5,5
TransformerDecoderLayer(8, 2, 16, batch_first=True) 2,5,8 2,4,8 5,5
TransformerEncoder(nn.TransformerEncoderLayer(8, 2, 16), 2, nn.LayerNorm(8), False) 5,2,8
Transformer(8, 2, 1, 2, 16, batch_first=True) 2,5,8 2,4,8
MSELoss(reduction='sum') 2,3 2,3
L1Loss() 2,3 2,3
SmoothL1Loss(beta=0.5) 2,3 2,3
HuberLoss() 2,3 2,3
CrossEntropyLoss(label_smoothing=0.1) 2,7 i2
NLLLoss() 2,7 i2
BCEWithLogitsLoss() 2,3 2,3
utils.weight_norm(nn.Conv1d(4, 6, 3)) 2,4,9
utils.weight_norm(nn.LSTM(3, 4), 'weight_hh_l0', None) 5,2,3
utils.spectral_norm(nn.ConvTranspose2d(4, 6, 3)) 2,4,5,5
utils.parametrizations.weight_norm(nn.Linear(3, 4)) 2,3
utils.parametrizations.spectral_norm(nn.Conv2d(4, 6, 3)) 2,4,5,5
""".strip().splitlines()
CASES += [
    f"{name}() 2,3" for name in "ReLU ReLU6 SiLU Mish SELU ELU CELU Hardswish Hardsigmoid Hardtanh Sigmoid".split()
]
CASES += [
    f"{name}() 2,3" for name in "Tanh LogSigmoid Softplus Hardshrink Softshrink Softsign Tanhshrink RReLU".split()
]
CASES += [
    f"{kind}Pad{n}d(1{', 3' * (kind == 'Constant')}) 2,3{',4' * n}"
    for kind in ("Zero", "Constant", "Reflection", "Replication", "Circular")
    for n in (1, 2, 3)
]


def test_every_layer_of_the_table_has_a_case():
    assert set(LAYERS) <= {case.partition("(")[0] for case in CASES}


@pytest.mark.parametrize("case", CASES)
def test_a_layer_has_pytorchs_weights_and_computes_the_same(case, read):
    torch = pytest.importorskip("torch")
    from against_torch import assert_same_values, assert_same_weights, leaves, spelled

    build, shapes = re.fullmatch(r"(.*\)) (.*)", case).groups()
    sizes = [(shape[0] == "i", [int(size) for size in shape.lstrip("i").split(",")]) for shape in shapes.split()]
    inputs = [torch.randint(7, size) if is_index else torch.randn(size) for is_index, size in sizes]
    real = eval(f"nn.{build}", {"torch": torch, "nn": torch.nn, "F": torch.nn.functional}).eval()
    model = read("", f"nn.{build}")
    assert_same_weights(model, real)
    if "Loss" in build or build.startswith(("Cosine", "Pairwise")):
        model = read(
            f"class Net(nn.Module):\n def __init__(s): s.f = nn.{build}\n def forward(s, a, b): return s.f(a, b)"
        )
    expected = assert_same_values(model, real, *inputs)
    summary = jitscope.summarize(model, [*map(spelled, inputs)])
    assert summary.outputs == [list(leaf.shape) for leaf in leaves(expected)]


@pytest.mark.parametrize(
    ("file", "name"),
    [
        ("resnet", "resnet50"),
        ("vgg", "vgg16"),
        ("mobilenetv3", "mobilenet_v3_large"),
        ("vision_transformer", "vit_b_16"),
    ],
)
def test_torchvisions_source_gives_pytorchs_parameters_shapes_and_flops(file, name):
    torch, torchvision = pytest.importorskip("torch"), pytest.importorskip("torchvision")
    from against_torch import assert_same_summary, assert_same_weights

    model = jitscope.load(Path(torchvision.__file__).parent / "models" / f"{file}.py", build=f"{name}()")
    with torch.device("meta"):
        real, images = getattr(torchvision.models, name)().eval(), torch.empty(2, 3, 224, 224)
    assert_same_weights(model, real)
    assert_same_summary(model, real, images)
    assert model.warnings == []


@pytest.mark.parametrize(
    "build",
    [
        *[f"{name}()" for name in "alexnet resnet18 resnet34 resnet50 resnet101 resnet152 resnext50_32x4d".split()],
        *[f"{name}()" for name in "resnext101_32x8d wide_resnet50_2 wide_resnet101_2".split()],
        *[f"vgg{depth}{norm}(weights=None)" for depth in (11, 13, 16, 19) for norm in ("", "_bn")],
        "resnet50(num_classes=3, replace_stride_with_dilation=[False, True, True])",
    ],
)
def test_a_backbone_is_torchvisions(build, read):
    torch, torchvision = pytest.importorskip("torch"), pytest.importorskip("torchvision")
    from against_torch import assert_same_summary, assert_same_values, assert_same_weights

    model = read("import torchvision", f"torchvision.models.{build}")
    is_run = build.startswith(("alexnet", "resnet18", "resnet50(num"))
    with torch.device("cpu" if is_run else "meta"):
        real, images = eval(build, vars(torchvision.models)).eval(), torch.rand(1, 3, 64, 64)
    assert_same_weights(model, real)
    modules = [(each.path, each.qualified_class.rpartition(".")[2]) for each in module_tree(model).walk()]
    assert modules == [(path, type(each).__name__) for path, each in real.named_modules()]
    assert_same_summary(model, real, images)
    if is_run:
        assert_same_values(model, real, images)


@pytest.mark.parametrize(
    "build",
    [
        "Permute([0, 2, 3, 1])",
        "StochasticDepth(0.5, 'row')",
        "SqueezeExcitation(4, 2)",
        "Conv2dNormActivation(4, 6, (3, 5), dilation=2)",
        "Conv2dNormActivation(4, 6, 1, 2, norm_layer=None, activation_layer=nn.GELU, inplace=None)",
        "FeaturePyramidNetwork([4, 4, 4], 6)",
    ],
)
def test_a_small_layer_is_torchvisions(build, read):
    torch, torchvision = pytest.importorskip("torch"), pytest.importorskip("torchvision")
    from against_torch import assert_same_values, assert_same_weights

    given = "{'a': x, 'b': x[..., ::2, ::2], 'c': x[..., ::4, ::4]}" if "Pyramid" in build else "x"
    text = f"class Net(nn.Module):\n def __init__(self):\n  super().__init__()\n  self.f = torchvision.ops.{build}\n"
    text += f" def forward(self, x): return self.f({given})"
    names = {"nn": torch.nn, "torchvision": torchvision}
    exec(text, names)
    model, real = read(f"import torchvision\n{text}"), names["Net"]().eval()
    assert_same_weights(model, real)
    assert_same_values(model, real, torch.randn(2, 4, 8, 8))
