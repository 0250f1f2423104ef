"""A model that ends a notebook's cell shows its graph."""

import html

import jitscope


def test_a_loaded_model_shows_its_graph_in_a_sandbox(built_page, model):
    shown = jitscope.load(model)._repr_html_()
    assert shown.startswith("<iframe")
    assert 'sandbox="allow-scripts allow-downloads"' in shown
    assert "<title>TorchScript v" in html.unescape(shown)


def test_compiled_source_shows_its_graph(built_page):
    assert jitscope.compile("def f(x):\n    return x.relu()")._repr_html_().startswith("<iframe")


def test_source_that_does_not_compile_shows_its_error_as_text():
    shown = jitscope.compile("def f(x):\n    return y < x")._repr_html_()
    assert shown.startswith("<pre>")
    assert "y &lt; x" in shown
