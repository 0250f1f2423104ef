"""Which weight of one checkpoint is which of another."""

import io
import json
import random
import struct

import jitscope


def draw(seed, count=12):
    chance = random.Random(seed)
    return [chance.gauss(0, 1) for _ in range(count)]


def checkpoint(tensors):
    header, data = {}, b""
    for name, numbers in tensors.items():
        end = len(data) + 4 * len(numbers)
        header[name] = {"dtype": "F32", "shape": [len(numbers)], "data_offsets": [len(data), end]}
        data += struct.pack(f"<{len(numbers)}f", *numbers)
    text = json.dumps(header).encode()
    return jitscope.load(io.BytesIO(struct.pack("<Q", len(text)) + text + data))


def layers(*seeds, prefix="layers"):
    parts = [(f"{prefix}.{index}", seed) for index, seed in enumerate(seeds)]
    return {f"{path}.{name}": v for path, seed in parts for name, v in (("weight", draw(seed)), ("bias", [0, 0]))}


def tuned(tensors):
    return {name: [value * 1.01 for value in numbers] for name, numbers in tensors.items()}


def compare(old, new):
    return jitscope.compare(checkpoint(old), checkpoint(new))


def test_a_block_taken_out_of_a_list_is_one_removal():
    found = compare(layers(1, 2, 3, 4), layers(1, 3, 4)).to_dict()
    assert (found["modules"]["removed"], found["modules"]["added"]) == (["layers.1"], [])
    assert found["tensors"]["changed"] == []
    assert ["layers.3.bias", "layers.2.bias"] in found["tensors"]["renamed"]


def test_a_block_put_in_is_found_though_all_the_others_were_trained():
    found = compare(layers(*range(12)), tuned(layers(0, 1, 99, *range(2, 12))))
    assert found.to_dict()["modules"]["added"] == ["layers.2"]
    assert "layers.{2…11} → layers.{3…12}" in str(found)


def test_blocks_that_change_places_are_renamed():
    found = compare(layers(1, 2, 3), layers(3, 2, 1)).to_dict()
    assert found["modules"]["renamed"] == [["layers.0", "layers.2"], ["layers.2", "layers.0"]]
    assert found["tensors"]["changed"] == found["tensors"]["added"] == []


def test_a_block_with_all_new_values_is_changed():
    found = compare(layers(1, 2, 3), layers(1, 9, 3)).to_dict()
    assert [entry["name"] for entry in found["tensors"]["changed"]] == ["layers.1.weight"]
    assert found["modules"]["added"] == found["tensors"]["renamed"] == []


def test_a_prefix_is_one_renaming_even_with_training_and_a_new_head():
    old = layers(1, 2, 3)
    new = {f"_orig_mod.module.{name}": v for name, v in {**tuned(old), "head.weight": draw(7)}.items()}
    found = compare(old, new)
    assert found.to_dict()["modules"]["added"] == ["_orig_mod.module.head"]
    assert [line for line in str(found).splitlines() if line.startswith("  >")] == [
        "  > every name gains the prefix _orig_mod.module."
    ]
    assert compare(new, old).to_dict()["modules"]["removed"] == ["_orig_mod.module.head"]


def test_one_prefix_in_place_of_another():
    found = compare(layers(1, 2, prefix="encoder"), tuned(layers(1, 2, prefix="backbone"))).to_dict()
    assert found["modules"]["renamed"] == [["encoder", "backbone"]]


def test_a_layer_wrapped_by_an_adapter_keeps_its_weight():
    found = compare({"q.weight": draw(1)}, {"q.base_layer.weight": draw(1), "q.lora_A.weight": draw(2, 4)}).to_dict()
    assert found["tensors"]["renamed"] == [["q.weight", "q.base_layer.weight"]]
    assert found["modules"]["added"] == ["q.lora_A"]


def test_a_tensor_is_known_under_another_name_but_zeros_prove_nothing():
    old = {"a.gamma": draw(1), "a.keep": draw(2), "b.keep": draw(3), "b.zeros": [0, 0, 0], "loose": draw(4, 5)}
    new = {"a.weight": draw(1), "a.keep": draw(2), "b.keep": draw(3), "a.empty": [0, 0, 0], "b.held": draw(4, 5)}
    found = compare(old, new).to_dict()["tensors"]
    assert found["renamed"] == [["a.gamma", "a.weight"], ["loose", "b.held"]]
    assert (found["removed"], found["added"]) == (["b.zeros"], ["a.empty"])


def test_unrelated_layers_of_one_shape_are_not_renamed():
    found = compare({"a.weight": draw(1)}, {"b.weight": draw(2)}).to_dict()
    assert (found["modules"]["removed"], found["modules"]["added"]) == (["a"], ["b"])


def test_the_text_stays_short_and_keeps_names_as_text():
    old = {**layers(*range(300)), "\x1b[2J\nx": [1, 2]}
    text = str(compare(old, tuned(old)))
    assert len(text.splitlines()) < 12
    assert "layers.{0…299}.weight" in text
    assert "\\x1b[2J\\nx" in text
