"""Metaclasses, registries and other ways in which a model's classes are made and found."""

import textwrap

import jitscope
import pytest

# Each defines WIDTH, and Python itself says what that is.
PROGRAMS = {
    "abstract": """
        from abc import ABCMeta, abstractmethod
        class Base(metaclass=ABCMeta):
            @abstractmethod
            def width(self): ...
        class Wide(Base):
            def width(self): return 3 + isinstance(Wide, ABCMeta) + isinstance(Wide, type)
        WIDTH = Wide().width()
    """,
    "call": """
        class Finishing(type):
            def __call__(cls, *args, **kwargs):
                made = super().__call__(*args, **kwargs)
                made.finish()
                return made
        class Base(metaclass=Finishing):
            def __init__(self, n): self.n = n
            def finish(self): self.n *= 3
        class Derived(Base):
            def __init__(self): super().__init__(2)
        WIDTH = Derived().n
    """,
    "new and init": """
        class Meta(type):
            def __new__(meta, name, bases, namespace, extra=0):
                namespace["size"] = len(name) + extra
                return super().__new__(meta, name, bases, namespace)
            def __init__(cls, name, bases, namespace, extra=0):
                super().__init__(name, bases, namespace)
                cls.size += len(bases)
            def doubled(cls): return 2 * cls.size
            @property
            def one(cls): return 1
            def __getattr__(cls, name): return len(name)
        class Base(metaclass=Meta):
            def f(self): return 1
        class Derived(Base, extra=5):
            def f(self): return super().f() + 1
        WIDTH = Derived.doubled() + Derived.one + Derived().f() + Derived.abcd + (type(Derived) is Meta)
    """,
    "init_subclass": """
        class Base:
            def __init_subclass__(cls, size=1, **options):
                super().__init_subclass__(**options)
                cls.size = size
        class Derived(Base, size=7): pass
        WIDTH = Derived.size
    """,
    "abstract base classes": """
        from collections.abc import Collection, Hashable, MutableMapping
        from keyword import iskeyword
        WIDTH = sum(isinstance(each, Hashable) for each in ("a", 1, [])) + 4 * isinstance({}, MutableMapping)
        WIDTH += 8 * isinstance((), Collection) + 16 * isinstance(1, Collection) + 32 * iskeyword("in")
    """,
    "enum": """
        import enum
        class Mode(str, enum.Enum):
            A, B = "a", "bc"
        WIDTH = len(Mode("bc").value) + 4 * isinstance(Mode, enum.EnumMeta) + 8 * isinstance(str, enum.EnumMeta)
    """,
    "star imports": """
        from typing import *
        from math import *
        WIDTH = isinstance(1, int) + len(list(enumerate("ab"))) + floor(pi) + max(1, 8)
    """,
    "sys": """
        import sys
        WIDTH = sys.version_info[0] + (sys.version_info >= (3, 8)) + sys.version_info.major + (sys.maxsize > 2**32)
    """,
    "registry object": """
        class Registry:
            "Sizes."
            def __init__(self): self.items = {}
            def add_item(self, name, item): self.items[name] = item
            def entry(self, name): return lambda function: self.add_item(name, function) or function
            def __getattr__(self, name):
                return self.items[name] if name in self.items else super().__getattribute__(name)
        SIZES = Registry()
        SIZES.add_item("a", 2)
        @SIZES.entry("b")
        def three(): return 3
        WIDTH = SIZES.a + SIZES.b() + len(SIZES.__doc__) + hasattr(SIZES, "c")
    """,
    "registry function": """
        SIZES = dict.fromkeys(["a"], 2)
        def register(function):
            SIZES[function.__name__] = function()
            return function
        @register
        def b(): return 9
        WIDTH = sum(SIZES.values())
    """,
}


@pytest.mark.parametrize("name", PROGRAMS)
def test_a_program_gives_what_python_gives(name, read):
    names = {}
    exec(textwrap.dedent(PROGRAMS[name]), names)
    assert read(PROGRAMS[name], "nn.Linear(1, WIDTH)").state_dict()["bias"].shape == (names["WIDTH"],)


def test_a_metaclass_may_finish_a_module(read):
    model = read("""
        class Finishing(type):
            def __call__(cls, *args):
                made = type.__call__(cls, *args)
                made.head = nn.Linear(2, 5)
                return made
        class Net(nn.Module, metaclass=Finishing):
            def forward(self, x): return self.head(x)
    """)
    assert jitscope.summarize(model, ["float32[3,2]"]).outputs == [[3, 5]]


def test_a_metaclass_that_is_not_read_is_warned_of(read):
    model = read("import other\nclass Net(nn.Module, metaclass=other.Meta):\n def forward(self, x): return x")
    assert model.warnings == ["model.py:6: the metaclass other.Meta is not read, so it is taken to change nothing"]


def test_a_class_is_found_by_name_in_its_own_module(read):
    model = read(
        "import sys\nWide = nn.Linear\ndef make(name): return getattr(sys.modules[__name__], name)(1, 7)",
        "make('Wide')",
    )
    assert model.state_dict()["bias"].shape == (7,)


def test_a_transformer_layer_calls_the_blocks_that_a_subclass_overrides(read):
    model = read("""
        class Layer(nn.TransformerEncoderLayer):
            def __init__(self): super().__init__(8, 2, 16)
            def _sa_block(self, x, *args, **kwargs): return super()._sa_block(x, *args, **kwargs).erf()
            def _ff_block(self, x): return super()._ff_block(x).erfc()
    """)
    kinds = [node.kind for node in model.graph.walk()]
    assert (kinds.count("aten::erf"), kinds.count("aten::erfc")) == (1, 1)


def test_the_result_of_unread_code_that_is_no_tensor_is_not_blamed_on_the_model(read):
    model = read("import other\nclass Net(nn.Module):\n def forward(self, x): return list(other.pyramid(x).items())")
    with pytest.raises(jitscope.Error, match="'items' is asked of the result of code that is not read"):
        jitscope.summarize(model, ["float32[2]"])
