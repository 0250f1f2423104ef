"""Models as people write them, choosing what to build, and the files beside them."""

import json
from pathlib import Path

import jitscope
import pytest
from jitscope.cli import main
from jitscope.integrations.documents import compile_graph
from jitscope.ir.verifier import verify
from jitscope.readers.eager.program import ChooseBuildError

FIXTURES = Path(__file__).parents[1] / "fixtures/eager"
EXPECTED = json.loads((FIXTURES / "expected.json").read_text())
BLOCK = "class Block(nn.Module):\n def __init__(self, n=2): self.f = nn.Linear(n, n)\n"
BLOCK += " def forward(self, x): return self.f(x)\n"


def wrapping(name, formals=""):
    methods = f" def __init__(self{formals}): self.b = Block()\n def forward(self, x): return self.b(x)\n"
    return f"class {name}(nn.Module):\n{methods}"


@pytest.mark.parametrize("name", EXPECTED)
def test_a_model_has_the_figures_of_a_real_run(name):
    case = EXPECTED[name]
    model = jitscope.load(FIXTURES / f"{name}.txt", build=case["build"])
    summary = jitscope.summarize(model, case["inputs"])
    assert (summary.outputs, summary.parameters) == (case["outputs"], case["parameters"])
    assert summary.flops == pytest.approx(case["flops"], rel=0.01)
    verify(model.graph)
    assert "python::" not in str(model.graph)
    verify(jitscope.simplify(model, case["inputs"]))
    assert jitscope.signature(model).example is not None


def test_each_node_leads_to_the_users_line(read):
    model = read("""
        class Net(nn.Module):
            def __init__(self):
                self.body = nn.Sequential(
                    nn.Linear(2, 2),
                    nn.Tanh())
            def forward(self, x):
                y = self.body(x)
                return F.relu(y)
    """)
    found = [(node.module, node.span.line, node.span.text) for node in jitscope.simplify(model).operators()]
    assert found == [("body.0", 8, "nn.Linear(2, 2)"), ("body.1", 9, "nn.Tanh()"), ("", 12, "F.relu(y)")]


@pytest.mark.parametrize(
    ("text", "root"),
    [
        (BLOCK + wrapping("Net"), "Net"),
        (BLOCK + wrapping("Net", ", n") + "def net(): return Net(3)", "Net"),
        (BLOCK + "def accuracy(a, b): return (a == b).sum()", "Block"),
        ("model = nn.Sequential(nn.ReLU()).to('cpu')", "Sequential"),
    ],
)
def test_the_outermost_model_is_built_unasked(text, root, read):
    assert read(text).root.type.short_name == root


def test_otherwise_the_candidates_are_listed(read):
    with pytest.raises(
        ChooseBuildError, match=r"Net needs arguments.*'Net\(n=...\)'.*\n  Net\(n, m=1\)\n  Block\(n=2\)"
    ):
        read(BLOCK + wrapping("Net", ", n, m=1"))
    with pytest.raises(ChooseBuildError, match="several models"):
        read(BLOCK + wrapping("A") + wrapping("B"))
    with pytest.raises(ChooseBuildError, match=r"--build 'Net\(WIDTH\)'"):
        read(BLOCK + wrapping("Net", ", n") + "WIDTH = 3\ndef main():\n  train(Net(WIDTH))")


@pytest.mark.parametrize(
    ("build", "message"),
    [
        ("Blok()", "Did you mean 'Block'"),
        ("Block(m=1)", r"Block\(\) has no argument 'm'"),
        ("Block(n=...)", "needs a value in place of the dots"),
        ("Block(2.5)", r"model.py:6.*Linear cannot have a weight of shape \[2.5, 2.5\]"),
        ("3", "not an nn.Module"),
        ("x = 1", "one expression"),
        ("Block(", "syntax error"),
    ],
)
def test_a_bad_build_is_explained(build, message, read):
    with pytest.raises(jitscope.Error, match=message):
        read(BLOCK, build)


def test_the_mode_is_eval_unless_the_build_says_otherwise(read):
    for build, codes in [("nn.Dropout()", []), ("nn.Dropout().train()", ["training-mode"])]:
        assert [finding.code for finding in jitscope.check(read("", build)).findings] == codes


def test_torchscript_beside_a_module_reads_as_before(read):
    script = "@torch.jit.script\ndef double(x: torch.Tensor):\n  return x * 2\n"
    assert read(BLOCK + script).format == "TorchScript source"
    assert "aten::mul" in str(
        jitscope.simplify(read(script + BLOCK.replace("self.f(x)", "double(x)")), function="double")
    )


def test_only_what_the_model_needs_is_evaluated(read):
    text = "import nowhere\ndata = open('x').read()\nN = 2\nwhile True: pass\n"
    text += "N += 1\nSIZES = [N]\nSIZES.append(5)\nN = 9\n"
    assert read(text, "nn.Linear(*SIZES)").state_dict()["weight"].shape == (5, 3)


def test_widths_may_be_computed_with_tensors(read):
    widths = "torch.round(torch.pow(1.5, torch.arange(4)) * 10).int()[torch.tensor([False, True, False, True])]"
    assert read("", f"nn.Linear(*{widths}.tolist())").state_dict()["weight"].shape == (34, 15)


def test_a_layer_from_another_package_is_a_box_marked_unknown(read):
    model = read("from fancy import Mixer", "nn.Sequential(nn.Linear(2, 2), Mixer(2))")
    summary = jitscope.summarize(model, ["float32[1,2]"])
    assert (summary.outputs, summary.flops, bool(summary.flops_gaps)) == ([None], 8, True)
    assert "1 (fancy.Mixer)" in model.warnings[0]


def test_inputs_that_do_not_fit_fail_at_the_users_line(read):
    with pytest.raises(jitscope.Error, match=r"(?s)f expects.*model.py:7"):
        jitscope.summarize(read(BLOCK), ["float32[1,3]"])


def test_imports_are_read_from_the_models_own_package_only(tmp_path):
    files = {
        "secret.py": "WIDTH = 7",
        "pkg/__init__.py": "from . import sizes\nraise SystemExit",
        "pkg/sizes.py": "WIDTH = 4",
        "pkg/nets/__init__.py": "",
        "pkg/nets/parts.py": "from torch import nn\ndef dense(n): return nn.Linear(n, n)",
        "pkg/nets/net.py": "from .parts import *\nfrom .. import sizes\n"
        "import pkg.sizes, parts, secret\nfrom pkg import link\n"
        "from ... import secret as above",
    }
    for name, text in files.items():
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text(text)
    (tmp_path / "pkg/link.py").symlink_to(tmp_path / "secret.py")
    model = jitscope.load(tmp_path / "pkg/nets/net.py", build="parts.dense(sizes.WIDTH + pkg.sizes.WIDTH)")
    assert model.state_dict()["weight"].shape == (8, 8)
    for outside in ("secret", "above", "link"):
        with pytest.raises(jitscope.Error, match=r"is not read|has no attribute 'link'"):
            jitscope.load(tmp_path / "pkg/nets/net.py", build=f"dense({outside}.WIDTH)")


def test_a_documentation_block_takes_a_build():
    text = "from torch import nn\n" + BLOCK
    assert compile_graph(text, {"build": "Block(2)"}).page != compile_graph(text, {"build": "Block(3)"}).page
    with pytest.raises(jitscope.Error, match="Did you mean 'Block'"):
        compile_graph(text, {"build": "Blok()"})


def test_a_checkpoint_is_found_under_its_prefix():
    model = jitscope.load(FIXTURES / "small.txt", weights=FIXTURES / "trained.pt")
    saved = jitscope.load(FIXTURES / "trained.pt").state_dict()
    assert {f"model.module.{n}": t.tolist() for n, t in model.state_dict().items()} == {
        n: t.tolist() for n, t in saved.items()
    }
    assert model.warnings == []


def test_tensors_that_do_not_fit_are_reported(capsys):
    assert main(["summary", str(FIXTURES / "small.txt"), "--weights", str(FIXTURES / "mismatched.pt")]) == 0
    assert capsys.readouterr().err.splitlines()[:3] == [
        "warning: Missing in the weights (1): norm.bias",
        "warning: Unexpected in the weights (1): extra",
        "warning: Misshapen in the weights (1): head.weight is [5, 4] in the file and [3, 4] in the model",
    ]
    with pytest.raises(jitscope.Error, match="no tensor in the weights has a name that the model has"):
        jitscope.load(FIXTURES / "small.txt", build="nn.LSTM(1, 1)", weights=FIXTURES / "trained.pt")
    with pytest.raises(jitscope.Error, match="go with Python source"):
        jitscope.load(FIXTURES / "trained.pt", build="Net()")


def operators(model):
    return [node.kind for node in jitscope.simplify(model, ["float32[2,1,5,5]"]).operators()]


def test_a_pickled_module_of_stock_layers_needs_no_source():
    model = jitscope.load(FIXTURES / "stock_layers.pt")
    summary = jitscope.summarize(model, ["float32[3,2,4]"])
    assert (summary.outputs, summary.flops_gaps, model.state_dict()["0.weight_g"].has_data) == ([[3, 8]], [], True)


def test_a_graph_module_has_its_code_in_the_file():
    assert operators(jitscope.load(FIXTURES / "graph_module.pt")) == operators(jitscope.load(FIXTURES / "small.txt"))


def test_a_pickled_module_with_its_own_classes_asks_for_them_by_name():
    with pytest.raises(jitscope.Error, match=r"source of small.Net, small.Gate"):
        _ = jitscope.load(FIXTURES / "own_classes.pt").graph
    model = jitscope.load(FIXTURES / "small.txt", weights=FIXTURES / "own_classes.pt")
    assert operators(model) == operators(jitscope.load(FIXTURES / "small.txt"))
    assert all(tensor.has_data for tensor in model.state_dict().values())


def test_a_padding_may_be_worked_out_in_numpy(read):
    model = read(
        """
        import numpy as np
        def same(kernel, dilation):
            spans = (np.atleast_1d(kernel) - 1) * np.atleast_1d(dilation)
            if np.any(spans % 2 == 1):
                raise ValueError("even")
            return tuple(int(side) for side in spans / 2)
        def net(kernel): return nn.Conv2d(1, 1, kernel, padding=same(kernel, 3), dilation=3)
    """,
        "net((3, 5))",
    )
    assert model.root.attributes["padding"] == (3, 6)


def test_a_buffer_of_unknown_shape_is_named_and_the_rest_is_drawn(read):
    model = read("""
        class Net(nn.Linear):
            def __init__(self):
                super().__init__(2, 3)
                self.register_buffer("kept", torch.rand(9).nonzero())
    """)
    assert jitscope.summarize(model, ["float32[4,2]"]).outputs == [[4, 3]]
    assert model.warnings == ["The shapes of these buffers cannot be told without running the code: kept"]


@pytest.mark.parametrize(
    ("pattern", "shape"),
    [("b ... c -> b (...) c", [2, 12, 5]), ("b ... c -> c ... b", [5, 3, 4, 2]), ("b h ... -> (b ...) h", [40, 3])],
)
def test_the_dots_of_einops_are_joined_only_within_brackets(pattern, shape, read):
    model = read("from einops.layers.torch import Rearrange", f"Rearrange({pattern!r})")
    assert jitscope.summarize(model, ["float32[2,3,4,5]"]).outputs == [shape]


def test_a_backbone_is_cut_from_a_model_of_torchvision(read):
    model = read("""
        import torchvision
        from packaging import version
        from torchvision.models import ResNet18_Weights, resnet18
        class Net(nn.Module):
            def __init__(self):
                assert version.parse("0.9.1") < version.parse("0.13rc1") <= version.parse(torchvision.__version__)
                assert version.parse("2.0") == version.parse("2.0.0+cpu") and version.parse("2.1").minor == 1
                whole = resnet18(weights=ResNet18_Weights.DEFAULT)
                self.body, self.head = nn.Sequential(*list(whole.children())[:-1]), nn.Linear(whole.fc.in_features, 2)
            def forward(self, x): return self.head(self.body(x).flatten(1))
    """)
    summary = jitscope.summarize(model, ["float32[4,3,64,64]"])
    assert (summary.outputs, summary.parameters, model.warnings) == ([[4, 2]], 11_176_512 + 1026, [])


def test_a_packed_sequence_may_be_wrapped_again_and_padded_to_a_length(read):
    model = read("""
        from torch.nn.utils import rnn
        class Net(nn.Module):
            def __init__(self): self.gru = nn.GRU(3, 4)
            def forward(self, x, lengths):
                packed = rnn.pack_padded_sequence(x, lengths, batch_first=True)
                packed = rnn.PackedSequence(packed.data.relu(), packed.batch_sizes)
                return rnn.pad_packed_sequence(self.gru(packed)[0], batch_first=True, total_length=9)
    """)
    summary = jitscope.summarize(model, ["float32[2,5,3]", "int64[2]"])
    assert summary.outputs == [[2, 9, 4], [2]]
    assert "drawn padded" in summary.warnings[0]


def test_the_stubs_of_quantization_change_nothing(read):
    model = read("""
        class Net(nn.Module):
            def __init__(self):
                self.quant, self.dequant = torch.ao.quantization.QuantStub(), torch.quantization.DeQuantStub()
                self.skip = nn.quantized.FloatFunctional()
            def forward(self, x): return self.dequant(self.skip.cat([self.quant(x), x], 1))
    """)
    assert (jitscope.summarize(model, ["float32[2,3]"]).outputs, model.warnings) == ([[2, 6]], [])


def test_a_random_choice_stays_a_branch(read):
    model = read("""
        import random
        class Net(nn.Module):
            def forward(self, x): return x.exp() + random.randint(0, 3) if random.random() < 0.5 else x.log()
    """)
    kinds = {node.kind for node in jitscope.simplify(model, ["float32[2]"]).walk()}
    assert {"prim::If", "aten::exp", "aten::log"} <= kinds
    summary = jitscope.summarize(model, ["float32[2]"])
    assert (summary.outputs, summary.warnings) == ([[2]], [])


@pytest.mark.parametrize(
    ("expression", "width"),
    [
        ("partial(partial(nn.Linear, 2, bias=False), out_features=5).func(2, 3).out_features", 3),
        ("len(partial(partial(max, 1, key=abs), 2, default=0).keywords)", 2),
        ("torch.finfo(torch.bfloat16).bits + torch.finfo(torch.float64).bits + torch.iinfo(torch.int8).bits", 88),
    ],
)
def test_nested_partials_and_the_facts_of_a_dtype(expression, width, read):
    model = read("from functools import partial", f"nn.Linear(1, {expression})")
    assert model.state_dict()["bias"].shape == (width,)
