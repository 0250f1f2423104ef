// Lets an `EngineError` cross from the worker to the page with its kind. Both sides import this.
import { transferHandlers } from "comlink";
import { EngineError } from "./types.ts";

type Sent = { kind: EngineError["kind"]; message: string };

const standard = transferHandlers.get("throw");
if (standard) {
  transferHandlers.set("throw", {
    canHandle: standard.canHandle,
    serialize(thrown): [Sent, Transferable[]] {
      const error = (thrown as { value: unknown }).value;
      if (error instanceof EngineError) return [{ kind: error.kind, message: error.message }, []];
      // The last line of a Python traceback names the cause.
      return [{ kind: "crash", message: `${error}`.trim().split("\n").pop() ?? "" }, []];
    },
    deserialize(sent) {
      throw new EngineError((sent as Sent).kind, (sent as Sent).message);
    },
  });
}
