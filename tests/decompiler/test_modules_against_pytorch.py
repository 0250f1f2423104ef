"""Decompiled modules have the state and the behaviour of the file, and can be trained and exported."""

import io
from pathlib import Path

import pytest
from rebuilding import assert_same, outcome, rebuild, saved

torch = pytest.importorskip("torch")
pytestmark = pytest.mark.filterwarnings("ignore")
nn = torch.nn


def as_file(module, args, form):
    if form == "exported":
        file = io.BytesIO()
        torch.export.save(torch.export.export(module, args), file)
        return file.getvalue()
    scripted = torch.jit.trace(module, args) if form == "traced" else torch.jit.script(module)
    return saved(torch.jit.freeze(scripted) if form == "frozen" else scripted)


def check(module, args, form, folder):
    file = as_file(module, args, form)
    original = torch.export.load(io.BytesIO(file)).module() if form == "exported" else torch.jit.load(io.BytesIO(file))
    rebuilt, result = rebuild(io.BytesIO(file), folder)
    assert result.warnings == []
    assert_same(sorted(original.state_dict().items()), sorted(rebuilt.state_dict().items()))
    for _ in range(2):
        want = outcome(original, args)
        assert want[1] is not None
        assert_same(want, outcome(rebuilt, args))
    return rebuilt, result.source


class Holder(nn.Module):
    def __init__(self, layer):
        super().__init__()
        self.layer = layer

    def forward(self, x):
        return self.layer(x)


SEQUENCE, IMAGE = (2, 4, 6), (2, 4, 6, 6)
LAYERS = [
    ("nn.Linear(6, 3, bias=False)", SEQUENCE),
    ("nn.Conv1d(4, 6, 3, stride=2, groups=2)", SEQUENCE),
    ("nn.Conv2d(4, 2, (1, 3), padding=(0, 1), dilation=2, bias=False)", IMAGE),
    ("nn.ConvTranspose2d(4, 6, 2, stride=2, output_padding=1, groups=2)", IMAGE),
    ("nn.BatchNorm2d(4, eps=0.001, momentum=0.01)", IMAGE),
    ("nn.BatchNorm1d(4, affine=False)", SEQUENCE),
    ("nn.InstanceNorm2d(4, affine=True)", IMAGE),
    ("nn.LayerNorm((4, 6), bias=False)", SEQUENCE),
    ("nn.GroupNorm(2, 4)", IMAGE),
    ("nn.MaxPool2d(3, stride=2, padding=1, ceil_mode=True)", IMAGE),
    ("nn.AvgPool2d(2)", IMAGE),
    ("nn.AdaptiveAvgPool2d((1, 2))", IMAGE),
    ("nn.Dropout(p=0.2)", IMAGE),
    ("nn.LeakyReLU(negative_slope=0.2, inplace=True)", IMAGE),
    ("nn.ReLU6()", IMAGE),
    ('nn.GELU(approximate="tanh")', IMAGE),
    ("nn.PReLU(num_parameters=4)", IMAGE),
    ("nn.Softmax(dim=1)", IMAGE),
    ("nn.Flatten()", IMAGE),
    ("nn.ReflectionPad2d(1)", IMAGE),
    ("nn.PixelShuffle(2)", IMAGE),
]


@pytest.mark.parametrize("form", ["scripted", "traced", "exported"])
@pytest.mark.parametrize(("text", "shape"), LAYERS, ids=[text for text, _ in LAYERS])
def test_a_layer_is_written_as_it_was(text, shape, form, tmp_path):
    _, source = check(Holder(eval(text)).eval(), (torch.randn(shape),), form, tmp_path)
    assert f"self.layer = {text}" in source


@pytest.mark.parametrize("text", ["nn.LSTM(6, 5, num_layers=2, bidirectional=True)", "nn.GRU(6, 5, batch_first=True)"])
def test_recurrent_layers(text, tmp_path):
    assert text in check(Holder(eval(text)).eval(), (torch.randn(SEQUENCE),), "scripted", tmp_path)[1]


def test_attention_and_resizing_are_pytorchs_own(tmp_path):
    layers = nn.Sequential(nn.TransformerEncoderLayer(6, 2, 8, batch_first=True), nn.Upsample(scale_factor=2))
    _, source = check(layers.eval(), (torch.randn(SEQUENCE),), "scripted", tmp_path)
    assert "nn.MultiheadAttention(6, 2, dropout=0.1, batch_first=True)" in source
    assert "F.interpolate(x, scale_factor=2.0)" in source


class Linear(nn.Linear):
    def forward(self, x):
        return nn.functional.linear(x, self.weight, self.bias) * 2


class ReLU(nn.Module):
    def forward(self, x):
        return torch.tanh(x)


@pytest.mark.parametrize("form", ["scripted", "traced", "exported"])
def test_a_name_does_not_make_a_layer(form, tmp_path):
    _, source = check(nn.Sequential(Linear(6, 2), ReLU()), (torch.randn(SEQUENCE),), form, tmp_path)
    assert "nn.Linear" not in source
    assert "nn.ReLU" not in source


class Block(nn.Module):
    def __init__(self, width, heads):
        super().__init__()
        self.heads = heads
        self.norm = nn.BatchNorm1d(width)
        self.up = nn.Linear(width, 4 * width)
        self.down = nn.Linear(4 * width, width)

    def forward(self, x):
        y = self.up(self.norm(x)).view(x.size(0), self.heads, -1).softmax(-1)
        return x + self.down(y.flatten(1))


class Tower(nn.Module):
    def __init__(self):
        super().__init__()
        self.embedding = nn.Embedding(10, 8)
        self.blocks = nn.ModuleList([Block(8, 2) for _ in range(5)])
        self.narrow = nn.Sequential(nn.Linear(8, 4), Block(4, 4), nn.Linear(4, 8))
        self.head = nn.Linear(8, 10, bias=False)
        self.head.weight = self.embedding.weight

    def forward(self, tokens):
        x = self.embedding(tokens)
        for block in self.blocks:
            x = block(x)
        return self.head(self.narrow(x))


@pytest.mark.parametrize("form", ["scripted", "traced", "exported"])
def test_a_tower_shares_a_class_trains_and_exports(form, tmp_path):
    tokens = torch.arange(6)
    rebuilt, source = check(Tower().eval(), (tokens,), form, tmp_path)
    # A trace passes a tied weight to the second layer as an argument, which `nn.Linear` does not take.
    assert source.count("class ") == 2 + (form == "traced")
    assert "for _ in range(5)]" in source
    assert "for layer in self.blocks:" in source
    assert rebuilt.head.weight is rebuilt.embedding.weight
    assert_same(rebuilt(tokens), torch.export.export(rebuilt, (tokens,)).module()(tokens))
    rebuilt.train()(tokens).square().sum().backward()
    assert all(parameter.grad is not None for parameter in rebuilt.parameters())
    assert rebuilt.blocks[0].norm.num_batches_tracked == 1


def test_a_frozen_model_keeps_its_weights_out_of_the_code(tmp_path):
    rebuilt, _ = check(Tower().eval(), (torch.arange(6),), "frozen", tmp_path)
    assert sum(buffer.numel() for buffer in rebuilt.buffers()) > 2000


class Scaled(nn.Module):
    def forward(self, x):
        return x * 0.5, x.sum() + 0.5, x.size(0) // 2 * x


@pytest.mark.parametrize("dtype", [torch.int64, torch.float32])
def test_numbers_of_a_trace_promote_as_in_the_file(dtype, tmp_path):
    check(Scaled(), (torch.ones(4, dtype=dtype),), "traced", tmp_path)


class Nested(nn.Module):
    def forward(self, batch, pair, *, bias):
        return {"sum": batch["b"] - batch["a"][0] * pair[1] + pair[0] + bias}


def test_an_exported_program_takes_its_own_arguments(tmp_path):
    a, b, c, d, e = torch.randn(5, 2)
    args, file = ({"a": [a], "b": b}, (c, d)), io.BytesIO()
    torch.export.save(torch.export.export(Nested(), args, {"bias": e}), file)
    rebuilt, _ = rebuild(io.BytesIO(file.getvalue()), tmp_path)
    assert_same(Nested()(*args, bias=e), rebuilt(batch=args[0], pair=args[1], bias=e))


class Stateful(nn.Module):
    def __init__(self):
        super().__init__()
        self.first = self.second = nn.Linear(6, 6)
        self.frozen = nn.Parameter(torch.ones(6), requires_grad=False)
        self.history = [torch.randn(6)]
        self.same_history = self.history
        self.total = torch.zeros(6)
        self.calls = 0

    def forward(self, x):
        self.calls += 1
        self.total = self.total + x.sum((0, 1)) * self.frozen
        self.history.append(self.total)
        return self.second(self.first(x)) * self.calls + torch.stack(self.history).sum(0), len(self.same_history)


def test_state_lasts_between_calls(tmp_path):
    rebuilt, _ = check(Stateful(), (torch.randn(SEQUENCE),), "scripted", tmp_path)
    assert not rebuilt.frozen.requires_grad
    assert rebuilt.first.weight is rebuilt.second.weight


FIXTURES = Path(__file__).parents[1] / "fixtures"
FILES = [*FIXTURES.glob("compiler/*.pt"), *FIXTURES.glob("picture/*.pt"), *FIXTURES.glob("hazards/sound.*.pt")]


@pytest.mark.parametrize("path", sorted(FILES), ids=lambda path: path.name)
def test_the_fixtures_load_with_their_state(path, tmp_path):
    rebuilt, _ = rebuild(path, tmp_path)
    state = rebuilt.state_dict()
    for name, tensor in torch.jit.load(path).state_dict().items():
        assert_same(tensor, state[name])


class Stage(nn.Module):
    def __init__(self, inputs, outputs):
        super().__init__()
        self.conv = nn.Conv2d(inputs, outputs, 1)
        self.calls = 0

    @property
    def width(self) -> int:
        return self.conv.out_channels

    @property
    def twice(self) -> int:
        return self.calls * 2

    def count(self) -> int:
        self.calls += 1
        return self.calls

    def forward(self, x):
        torch._assert(x.dim() == 4, f"got {x.dim()} dimensions")
        return self.conv(x) * self.width + (self.count() - self.twice)


def test_modules_that_differ_in_a_property_share_a_class(tmp_path):
    stages = nn.Sequential(Stage(4, 5), Stage(5, 7), Stage(7, 3))
    rebuilt, source = check(stages, (torch.randn(IMAGE),), "scripted", tmp_path)
    assert [(stage.width, stage.twice) for stage in rebuilt] == [(5, 4), (7, 4), (3, 4)]
    assert "Stage2" not in source
    assert "getter" not in source
    assert 'assert x.dim() == 4, f"got {x.dim()} dimensions"' in source


class Gauge:
    def __init__(self, level: int):
        self.stored = level

    @property
    def level(self) -> int:
        return self.stored + 1

    @level.setter
    def level(self, value: int):
        self.stored = value * 2


class Gauged(nn.Module):
    def forward(self, x):
        gauge = Gauge(x.size(0))
        before = gauge.level
        gauge.level = 5
        return x * gauge.level + before


def test_a_property_with_a_setter(tmp_path):
    _, source = check(Gauged(), (torch.randn(SEQUENCE),), "scripted", tmp_path)
    assert "@level.setter" in source
    assert "gauge.level = 5" in source


class Joined(nn.Linear):
    def forward(self, features):
        return super().forward(torch.cat(features, -1))


class Dense(nn.Module):
    def __init__(self):
        super().__init__()
        self.layers = nn.ModuleList([Joined(6 * count, 6) for count in (1, 2, 3, 4)])

    def forward(self, x):
        features = [x]
        for layer in self.layers:
            features.append(layer(features))
        return features[-1]


@pytest.mark.parametrize("form", ["traced", "exported"])
def test_modules_that_take_a_list_share_a_class_whatever_its_length(form, tmp_path):
    _, source = check(Dense(), (torch.randn(SEQUENCE),), form, tmp_path)
    assert "Joined2" not in source
    assert "torch.cat(tensors, dim=-1)" in source


@pytest.mark.parametrize("form", ["scripted", "traced", "exported"])
def test_a_part_that_is_never_called_keeps_its_weights(form, tmp_path):
    model = Holder(nn.Linear(6, 2))
    model.spare = Holder(Holder(nn.Linear(2, 2)))
    check(model, (torch.randn(SEQUENCE),), form, tmp_path)


class Idioms(nn.Module):
    def forward(self, x):
        y = nn.functional.interpolate(x[:], size=[3, 5], mode="bicubic") * torch.tensor([2.0])
        return y / y.norm(p=3, dim=[2, 3], keepdim=True)


@pytest.mark.parametrize("form", ["scripted", "traced", "exported"])
def test_what_has_a_public_spelling_gets_it(form, tmp_path):
    assert "torch.ops" not in check(Idioms(), (torch.randn(IMAGE),), form, tmp_path)[1]
