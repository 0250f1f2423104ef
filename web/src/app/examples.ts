/** The start screen's examples. `scripts/examples/make.py` writes the model files. */

import cnn from "../examples/cnn.pt?url";
import decoder from "../examples/decoder.pt?url";
import module from "../examples/module.txt?raw";
import program from "../examples/playground.txt?raw";
import transformer from "../examples/transformer.pt?url";

export interface Example {
  id: string;
  title: string;
  description: string;
  /** A model's address. The playground has none. */
  url?: string;
  /** What the playground starts with, if not its usual program. */
  program?: string;
  /** A scripted file records no inputs, so these give it shapes. */
  inputs: string[] | null;
}

export const PLAYGROUND_PROGRAM = program;

export const EXAMPLES: Example[] = [
  {
    id: "cnn",
    title: "Residual CNN",
    description: "Convolutions, with shapes and FLOPs.",
    url: cnn,
    inputs: ["float32[1,3,32,32]"],
  },
  {
    id: "transformer",
    title: "Transformer",
    description: "Four equal layers of attention.",
    url: transformer,
    inputs: ["int64[1,16]"],
  },
  {
    id: "decoder",
    title: "Decoder",
    description: "A loop that writes one token at a time.",
    url: decoder,
    inputs: ["int64[1]", "float32[1,32]", "?"],
  },
  {
    id: "module",
    title: "Your own nn.Module",
    description: "Paste a model.py. It is read, never run.",
    program: module,
    inputs: null,
  },
  { id: "playground", title: "Playground", description: "Type TorchScript, and the graph follows.", inputs: null },
];
