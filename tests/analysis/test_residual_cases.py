"""Source beside the residual graph that is expected of it. `JITSCOPE_UPDATE=1` writes the graphs anew."""

import ast
import os
import re
from pathlib import Path

import jitscope
from jitscope.ir.printer import print_graph
from jitscope.view.graph.picture import Picture
from residuals import evaluate

CASES = Path(__file__).parent / "cases/residuals.py"
GUIDE = Path(__file__).parents[2] / "docs/internals.md"


def text_of(graph):
    return print_graph(graph, origins=False).text


def assert_file_holds(path, text):
    if os.environ.get("JITSCOPE_UPDATE"):
        path.write_text(text, encoding="utf-8")
    assert path.read_text(encoding="utf-8") == text


def test_residual_graphs():
    source = CASES.read_text(encoding="utf-8")
    model, parts = jitscope.compile(source), []
    for function in [node for node in ast.parse(source).body if isinstance(node, ast.FunctionDef)]:
        evaluation = evaluate(model, function.name, ast.get_docstring(function).splitlines())
        parts.append(f"== {function.name}\n{text_of(evaluation.graph)}")
    assert_file_holds(CASES.with_suffix(".ir"), "\n".join(parts))


def test_the_guide_shows_real_output():
    guide = GUIDE.read_text(encoding="utf-8")
    source = re.search(r"```python\n(.*?)```", guide, re.S)[1]
    model = jitscope.compile(source)
    evaluation = evaluate(model, None, re.findall(r"--input '(.*?)'", guide))
    boxes = Picture.simplified(evaluation, "").walk()
    stages = {
        "syntax": ast.dump(ast.parse(source).body[0].body[0].test.left.func) + "\n",
        "compiled": text_of(model.graph),
        "residual": text_of(evaluation.graph),
        "boxes": "".join(
            f"{box.id:24}{box.title:24}{', '.join(f'{r.name} {r.text}'.strip() for r in box.rows)}".rstrip() + "\n"
            for box in boxes
        ),
    }
    for name, text in stages.items():
        guide, count = re.subn(rf"(?s)(```text {name}\n).*?```", lambda fence, text=text: f"{fence[1]}{text}```", guide)
        assert count == 1
    assert_file_holds(GUIDE, guide)
