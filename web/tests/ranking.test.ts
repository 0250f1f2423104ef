import { expect, test } from "vitest";
import { searcher } from "../src/panels/ranking.ts";
import type { SearchEntry } from "../src/protocol/session.ts";

const module = (path: string, detail: string): SearchEntry => ({
  type: "module",
  title: path,
  detail,
  path,
  box: path,
});
const operator = (title: string, kind: string, path: string): SearchEntry => ({
  type: "operator",
  title,
  kind,
  detail: "",
  path,
  box: title,
});

const search = searcher([
  operator("Conv2d", "aten::conv2d", "stem"),
  operator("convert_element_type", "prims::convert_element_type", ""),
  operator("scaled_dot_product_attention", "aten::scaled_dot_product_attention", "layers.0.self_attn"),
  module("layers.0.post_attention_layernorm", "LlamaRMSNorm"),
  module("layers.0.self_attn.q_proj", "Linear"),
  module("layers.0.self_attn", "LlamaAttention"),
  module("h.0.attn", "Block"),
  operator("relu_", "aten::relu_", ""),
  operator("gelu", "aten::gelu", ""),
]);
const titles = (query: string) => search(query).map((entry) => entry.title);

test("a layer is found by what people call it, also while that is being typed", () => {
  expect(titles("convolution")).toEqual(["Conv2d"]);
  expect(titles("convol")).toEqual(["Conv2d"]);
  expect(titles("normalization")).toEqual(["layers.0.post_attention_layernorm"]);
  expect(titles("activation")).toEqual(["relu_", "gelu"]);
  expect(titles("relu")).toEqual(["relu_"]);
});

test("what is attention ranks above what is only named after it", () => {
  expect(titles("attention")).toEqual([
    "layers.0.self_attn",
    "h.0.attn",
    "scaled_dot_product_attention",
    "layers.0.post_attention_layernorm",
  ]);
  expect(titles("attn").slice(0, 2)).toEqual(["layers.0.self_attn", "h.0.attn"]);
});
