"""Which attributes a model's code assigns, or changes in place."""

import io
import zipfile
from pathlib import Path

import jitscope
import pytest
from jitscope.frontend.saved.definitions import SavedFunction
from jitscope.model.attribute_writes import AttributeWrites
from jitscope.model.modules import module_tree

FIXTURES = Path(__file__).resolve().parents[1] / "fixtures"
FIELDS = "  __parameters__ = []\n  __buffers__ = []\n  n : int\n  m : int\n  items : List[int]\n"
NET_WITH_CHILD = b"\x80\x02c__torch__\nNet\n)\x81}X\x05\x00\x00\x00childc__torch__\nChild\n)\x81}bsb."

ASSIGNMENTS = [
    *[f"self.n {operator}= 2" for operator in ["", *"+ - * / // % ** @ & | ^ << >>".split()]],
    "self.n=2",
    "self . n = 2",
    "(self).n = 2",
    "self.n : int = 2",
    "k = self.n = 2",
    "k, self.n = (1, 2)",
    "self.n, k, = (1, 2)",
    "(j, (k, self.n)) = (1, (2, 3))",
    "[k, self.n] = [1, 2]",
    "k, *self.n = (1, 2)",
    "for self.n in range(2):\n      pass",
    "with x as self.n:\n      pass",
    "if self.m > 0:\n      self.n = 2",
    'setattr(self, "n", 2)',
    "setattr( self,'n',2 )",
    r'setattr(self, "\156", 2)',
    "me = self\n    me.n = 2",
]
OTHER_USES = ["k = self.n == 2", "n = self.n", 'print("self.n = 2")', "pass # self.n = 2", "self.items[self.n] = 2"]


def saved(body, name="forward"):
    """A module whose one method is `body`, with a child that has the same attributes."""
    code = f"class Net(Module):\n{FIELDS}  child : __torch__.Child\n"
    code += f"  def {name}(self: __torch__.Net,\n    x: Tensor) -> Tensor:\n    {body}\n    return x\n"
    records = {
        "version": "10\n",
        "data.pkl": NET_WITH_CHILD,
        "constants.pkl": b"\x80\x02).",
        "code/__torch__.py": f"{code}class Child(Module):\n{FIELDS}",
    }
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w") as archive:
        for record, content in records.items():
            archive.writestr(f"model/{record}", content)
    model = jitscope.load(file)
    return AttributeWrites(model, module_tree(model)), model.root.type, model.root.attributes["child"].type


def typed(body):
    start = "class Net:\n  def __init__(self):\n    self.n = 0\n    self.m = 0\n    self.items = [0]\n"
    model = jitscope.compile(f"{start}    self.items.append(1)\n  def forward(self, x):\n    {body}\n    return x\n")
    return AttributeWrites(model, None), model.functions["Net.forward"].owner


@pytest.mark.parametrize("make", [saved, typed])
@pytest.mark.parametrize("statement", ASSIGNMENTS)
def test_every_form_of_assignment_is_found(make, statement):
    writes, net, *_ = make(f"k = self.m\n    {statement}")
    assert writes.is_assigned(net, "n")
    assert not writes.is_assigned(net, "m")


@pytest.mark.parametrize("make", [saved, typed])
@pytest.mark.parametrize("statement", OTHER_USES)
def test_other_uses_are_no_assignments(make, statement):
    writes, net, *_ = make(statement)
    assert not writes.is_assigned(net, "n")


@pytest.mark.parametrize(
    ("body", "reaches_child"),
    [
        ("self.n = 2", False),
        ("self.child.n %= 2", True),
        ('setattr(getattr(self, "child"), "n", 2)', True),
        ("self = self.child\n    self.n = 2", True),
    ],
)
def test_an_assignment_on_self_concerns_its_own_class_only(body, reaches_child):
    writes, _, child = saved(body)
    assert writes.is_assigned(child, "n") == reaches_child


def test_a_computed_name_may_be_any():
    writes, net, child = saved("setattr(self, str(x), 2)")
    assert (writes.is_assigned(net, "items"), writes.is_assigned(child, "items")) == (True, False)


def test_code_that_does_not_parse_may_assign_what_it_mentions():
    writes, net, _ = saved("self.items ?= 2")
    assert (writes.is_assigned(net, "items"), writes.is_assigned(net, "child")) == (True, False)


def test_restoring_state_is_no_write():
    writes, net, _ = saved("self.n = 2", name="__getstate__")
    assert not writes.is_assigned(net, "n")


def test_a_function_or_another_constructor_can_assign_to_a_plain_object():
    model = jitscope.compile(
        "class A:\n  def __init__(self):\n    self.n = 0\n    self.m = 0\n    self.k = 0\n"
        "class B:\n  def __init__(self, a: A):\n    a.m = 1\n"
        "def f(self: A):\n  self.n |= 1\n"
    )
    writes, a = AttributeWrites(model, None), model.functions["A.__init__"].owner
    assert [writes.is_assigned(a, name) for name in "nmk"] == [True, True, False]


@pytest.mark.parametrize(
    ("make", "body", "is_mutated"),
    [
        (saved, "_0 = torch.append(self.items, 1)", True),
        (saved, '_0 = getattr(self, "items")\n    _1 = torch.append(_0, 1)', True),
        (saved, "_0 = torch.len(self.items)", False),
        (typed, "self.items[0] = 1", True),
        (typed, "alias = self.items\n    alias += [1]", True),
        (typed, "k = len(self.items)", False),
    ],
)
def test_a_change_in_place_is_found_through_aliases(make, body, is_mutated):
    writes, net, *_ = make(body)
    assert (writes.is_mutated(net, "items"), writes.is_assigned(net, "items")) == (is_mutated, False)


def test_a_parent_can_change_the_list_of_its_child():
    writes, _, child = saved("_0 = torch.append(self.child.items, 1)")
    assert writes.is_mutated(child, "items")


def changed_tensors(name):
    model = jitscope.load(FIXTURES / name)
    tree = module_tree(model)
    writes = AttributeWrites(model, tree)
    owned = [(module.instance.type, info.name) for module in tree.walk() for info in module.tensors]
    assert owned
    asks = (writes.is_assigned, writes.is_mutated)
    return [path for owner, path in owned if any(ask(owner, path.rpartition(".")[2]) for ask in asks)]


def test_an_exported_program_writes_the_buffers_that_it_updates():
    assert changed_tensors("formats/counter.pt2") == ["count"]
    assert changed_tensors("formats/net.pt2") == []


def test_only_code_that_mentions_the_name_is_parsed_and_twins_only_once(monkeypatch):
    model = jitscope.load(FIXTURES / "picture/tower.pt")
    tree = module_tree(model)
    parsed, parse = [], SavedFunction.definition
    monkeypatch.setattr(SavedFunction, "definition", lambda self: parsed.append(self) or parse(self))
    writes = AttributeWrites(model, tree)
    assert not any(writes.is_assigned(module.instance.type, "weight") for module in tree.walk())
    assert {function.owner.short_name for function in parsed} == {"Linear", "LayerNorm"}
    assert len(parsed) < len(tree.find("blocks").children)


@pytest.mark.parametrize("copy", ["self.items.copy()", "list(self.items)", "self.items[1:]", "self.items + [1]"])
def test_a_change_to_a_copy_leaves_the_attribute_alone(copy):
    writes, net = typed(f"mine = {copy}\n    mine[0] = 2\n    print(mine)")
    assert not writes.is_mutated(net, "items")
