"""A model that ends a notebook's cell shows its graph."""

import html
import re

import jitscope
import pytest


def test_a_loaded_model_shows_its_graph_in_a_sandbox(built_page, model):
    shown = jitscope.load(model)._repr_html_()
    assert shown.startswith("<iframe")
    assert 'sandbox="allow-scripts allow-downloads"' in shown
    assert "<title>model.pt</title>" in html.unescape(shown)


def test_an_untrusted_notebook_has_text_to_show(built_page, model):
    assert "Conv2d" in re.sub(r"<(iframe|style).*?</\1>", "", jitscope.load(model)._repr_html_(), flags=re.S)


def test_compiled_source_shows_its_graph(built_page):
    assert jitscope.compile("def f(x):\n    return x.relu()")._repr_html_().startswith("<iframe")


def test_source_that_does_not_compile_shows_its_error_as_text():
    shown = jitscope.compile("def f(x):\n    return y < x")._repr_html_()
    assert shown.startswith("<pre>")
    assert "y &lt; x" in shown


def test_what_is_left_without_frames_and_styles_outlines_the_model_for_the_inputs_given(built_page, model):
    shown = jitscope.show(jitscope.load(model), ["float32[9,3,32,32]"], height=300)._repr_html_()
    assert 'height="300"' in shown
    untrusted = html.unescape(re.sub(r"<(iframe|style).*?</\1>", "", shown, flags=re.S))
    assert "model.pt: " in untrusted
    assert re.search(r"Linear.* 9\N{MULTIPLICATION SIGN}10\n", untrusted)


def test_inputs_that_the_model_rejects_raise(built_page, model):
    with pytest.raises(jitscope.Error, match="channels"):
        jitscope.show(jitscope.load(model), ["float32[1,4,32,32]"])
