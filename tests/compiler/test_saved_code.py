"""Archives written here by hand, for what today's PyTorch does not write: old versions, and things yet unknown."""

import io
import json
import struct
import zipfile

import jitscope
import pytest

HEAD = "class Net(Module):\n  __parameters__ = []\n  __buffers__ = []\n"
EMPTY_NET = b"\x80\x02c__torch__\nNet\n)\x81}b."


def load_zip(records):
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w") as archive:
        for name, content in records.items():
            archive.writestr(f"model/{name}", content)
    return jitscope.load(file)


def load_code(code, version=10):
    return load_zip(
        {"version": f"{version}\n", "data.pkl": EMPTY_NET, "constants.pkl": b"\x80\x02).", "code/__torch__.py": code}
    )


def method(*lines, name="forward", returns="Tensor"):
    return f"  def {name}(self: __torch__.Net,\n    x: Tensor) -> {returns}:\n" + "".join(f"    {s}\n" for s in lines)


def kinds(graph):
    return [node.kind for node in graph.walk() if node.kind != "prim::Constant"]


def test_keywords_serve_as_names():
    model = load_code(HEAD + "  from : Tensor\n" + method("lambda = self.from", "return torch.add(lambda, x)"))
    assert kinds(model.graph) == ["prim::GetAttr", "aten::add"]
    assert model.graph.nodes[1].attributes == {"name": "from"}


def test_octal_escapes_are_bytes_of_utf8():
    model = load_code(HEAD + method(r'return "\303\251"', returns="str"))
    assert model.graph.nodes[0].attributes["value"] == "é"


def test_a_ladder_nests_deeper_than_python_allows():
    lines = [
        line for i in range(150) for line in (f"{'  ' * i}if bool(x):", f"{'  ' * i}  print({i})", f"{'  ' * i}else:")
    ]
    model = load_code(HEAD + method(*lines, "  " * 150 + "pass", "return x"))
    assert kinds(model.graph).count("prim::If") == 150


@pytest.mark.parametrize(
    ("call", "last_old_version", "old_only"),
    [
        ("torch.div(x, x)", 3, "aten::is_floating_point"),
        ("torch.full([1], torch.dim(x))", 4, "aten::Float"),
        ("torch.linspace(0, 1, torch.dim(x))", 7, "prim::If"),
        ("torch.logspace(0, 1, torch.dim(x))", 8, "prim::If"),
    ],
)
def test_an_old_archive_keeps_an_operators_old_meaning(call, last_old_version, old_only):
    code = HEAD + method(f"return {call}")
    assert old_only in kinds(load_code(code, last_old_version).graph)
    assert old_only not in kinds(load_code(code, last_old_version + 1).graph)


def test_a_newer_archive_opens_with_a_warning():
    model = load_code(HEAD + method("return torch.relu(x)"), version=11)
    assert kinds(model.graph) == ["aten::relu"]
    assert "version 11 is newer" in model.warnings[0]


def test_an_unknown_operator_gets_its_types_from_their_use():
    model = load_code(HEAD + method("a, n = ops.mine.split(x, 2)", "return torch.flatten(a, n)"))
    node = next(node for node in model.graph.nodes if node.is_unknown)
    assert (node.kind, [str(value.type) for value in node.outputs]) == ("mine::split", ["Tensor", "int"])
    assert "unknown operator mine::split" in model.warnings[0]


def test_an_unknown_overload_is_marked():
    model = load_code(HEAD + method('return torch.relu(x, mode="new")'))
    assert [node.kind for node in model.graph.nodes if node.is_unknown] == ["aten::relu"]
    assert "unknown overload of aten::relu" in model.warnings[0]


def test_a_method_of_an_unknown_cpp_class_is_marked():
    fields = "  index : __torch__.torch.classes.mine.Index\n"
    model = load_code(HEAD + fields + method("index = self.index", "return (index).search(x, )"))
    call = model.graph.nodes[-1]
    assert (call.kind, call.is_unknown, str(call.outputs[0].type)) == ("prim::CallMethod", True, "Tensor")
    assert "unknown C++ class" in model.warnings[0]


@pytest.mark.parametrize(
    ("lines", "expected"),
    [
        (
            ["for i in range(torch.len(rows)):", "  key, row, = rows[i]", "  x = torch.add(x, (row).values())"],
            "aten::len prim::Loop aten::__getitem__ prim::TupleUnpack prim::CallMethod aten::add",
        ),
        (["x = torch.add(x, rows[torch.len(rows)])"], "aten::len aten::__getitem__ aten::add"),
        (["key, x, = (torch.items(rows))[0]"], "aten::items aten::__getitem__ prim::TupleUnpack"),
        (["key, x, = (torch.slice(rows, 1))[0]"], "aten::slice aten::__getitem__ prim::TupleUnpack"),
        (["for i in range(torch.add(rows, 1)):", "  x = torch.neg(x)"], "aten::add prim::Loop aten::neg"),
        (["rows.size = 3"], "prim::SetAttr"),
    ],
)
def test_what_an_unknown_method_returns_need_not_be_a_tensor(lines, expected):
    fields = "  index : __torch__.torch.classes.mine.Index\n"
    model = load_code(HEAD + fields + method("index = self.index", "rows = (index).rows()", *lines, "return x"))
    assert kinds(model.graph)[2:] == expected.split()
    assert jitscope.summarize(model, ["float32[2]"]).to_dict()["function"] == "__torch__.Net.forward"


def test_a_function_that_cannot_compile_fails_alone():
    model = load_code(HEAD + method("return torch.relu(x)") + method("return x $ x", name="broken"))
    broken = model.functions["__torch__.Net.broken"]
    with pytest.raises(jitscope.CompileError, match=r"code/__torch__\.py:9:14"):
        str(broken.graph)
    assert "x $ x" in broken.span.text
    assert kinds(model.graph) == ["aten::relu"]


def test_a_module_with_no_forward_shows_its_first_method():
    assert kinds(load_code(HEAD + method("return torch.neg(x)", name="step")).graph) == ["aten::neg"]


def test_a_model_json_archive_of_pytorch_1_0():
    description = {
        "protoVersion": "1",
        "mainModule": {
            "name": "net",
            "torchscriptArena": {"key": "code/net.py"},
            "submodules": [{"name": "scale", "parameters": [{"name": "weight", "tensorId": "0"}]}],
        },
        "tensors": [
            {"dims": ["2"], "strides": ["1"], "offset": "0", "dataType": "FLOAT", "data": {"key": "tensors/0"}}
        ],
    }
    code = (
        "op_version_set = 0\ndef forward(self,\n    x: Tensor) -> Tensor:\n  return torch.mul(x, self.scale.weight)\n"
    )
    records = {"version": "1\n", "model.json": json.dumps(description), "code/net.py": code}
    model = load_zip({**records, "tensors/0": struct.pack("<2f", 0.5, 2)})
    assert kinds(model.graph) == ["prim::GetAttr", "prim::GetAttr", "aten::mul"]
    assert model.state_dict()["scale.weight"].tolist() == [0.5, 2]
