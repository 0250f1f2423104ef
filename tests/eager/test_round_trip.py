"""What the decompiler writes, read back as source, runs the tensor operators of the file that it came from."""

from pathlib import Path

import jitscope
import pytest
from fixtures.released_boxes import CORPUS, ROOT
from jitscope.ir.verifier import verify
from jitscope.model.modules import module_tree

FIXTURES = Path(__file__).parents[1] / "fixtures"
ZOO = ROOT / CORPUS / "zoo"
OWN = """
analysis/net.pt analysis/net_traced.pt analysis/quantized.pt analysis/recurrent.pt calling/lenet.pt calling/tagger.pt
calling/unet.pt compiler/blocks_traced.pt compiler/frozen.pt compiler/quantized.pt picture/tower.pt
picture/transformer_scripted.pt picture/transformer_traced.pt
""".split()
CLASSIFIERS = dict.fromkeys(
    """densenet121_scripted densenet121_traced mobilenet_v3_small_scripted quantized_resnet18_scripted
    resnet152_scripted resnet18_frozen resnet18_scripted resnet18_traced shufflenet_v2_x0_5_scripted swin_t_scripted
    swin_t_traced timm_convnext_atto_scripted timm_deit_tiny_patch16_224_scripted vit_b_32_scripted
    vit_b_32_traced""".split(),
    "1,3,224,224",
) | {"inception_v3_scripted": "1,3,299,299", "r3d_18_scripted": "1,3,8,56,56"}
CASES = [pytest.param(FIXTURES / name, None, id=name) for name in OWN]
CASES += [
    pytest.param(ZOO / f"{name}.pt", [f"float32[{shape}]"], id=name)
    for name, shape in CLASSIFIERS.items()
    if ZOO.is_dir()
]


def operators(model, inputs, attention):
    """Each in order, with its results. `attention` has the paths of the layers whose views are the library's own."""
    graph = jitscope.simplify(model, inputs)
    verify(graph)
    found = []
    for node in graph.walk():
        assert not node.is_unknown
        if node.schema is None or not any("Tensor" in value.type.text for value in node.outputs):
            continue
        kind, results = node.kind, [str(value.known) for value in node.outputs]
        if kind == "aten::_convolution":  # A trace's name for a convolution of any rank.
            kind = f"aten::conv{node.outputs[0].known.rank - 2}d"
        is_whole_slice = kind == "aten::slice" and results == [str(node.inputs[0].known)]
        is_constant = kind == "aten::tensor" and node.outputs[0].known.shape == ()
        if node.module in attention:
            is_view = kind == "aten::split_with_sizes" or bool(node.schema.returns[0].aliases)
            found += [] if is_view else [(kind, node.outputs[0].known.numel)]
        elif not (is_whole_slice or is_constant):
            found.append((kind, results))
    return found


@pytest.mark.parametrize(("path", "inputs"), CASES)
def test_decompiled_source_has_the_operators_of_its_file(path, inputs, tmp_path):
    original = jitscope.load(path)
    inputs = inputs or jitscope.signature(original).example
    jitscope.decompile(original, tmp_path)
    # Only `load` packs the weights of quantized layers.
    options = {"build": "load()", "weights": tmp_path / "weights.safetensors"} if "quantized" in path.name else {}
    source = jitscope.load(tmp_path / "model.py", **options)
    attention = {
        each.path for each in module_tree(source).walk() if each.qualified_class == "torch.nn.MultiheadAttention"
    }
    expected = operators(original, inputs, attention)
    assert expected
    assert operators(source, inputs, attention) == expected
    before, after = [jitscope.summarize(model, inputs) for model in (original, source)]
    assert (after.outputs, after.flops) == (before.outputs, before.flops)
    assert "frozen" in path.name or after.parameters == before.parameters
    assert [warning for warning in source.warnings if "load_file" not in warning] == []


def test_a_quantized_layer_without_its_packed_weights_says_how_to_get_them(tmp_path):
    jitscope.decompile(jitscope.load(FIXTURES / "compiler/quantized.pt"), tmp_path)
    for build in (None, "load()"):
        model = jitscope.load(tmp_path / "model.py", build=build)
        assert "quantized::" in str(model.graph)
        assert any("has no packed weights" in warning for warning in jitscope.summarize(model).warnings)
