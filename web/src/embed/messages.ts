// What the `<jitscope-graph>` element and its frame say to each other.

/** The element gives its frame this name, which tells the frame to wait for a request. */
export const FRAME_NAME = "jitscope-graph";

export type Theme = "light" | "dark" | "auto";

/** An exported page holds its own graph, and is sent no subject. */
export type Subject = { url: string } | { file: File } | { text: string };

export interface ShowRequest {
  jitscope: "show";
  subject?: Subject;
  method?: string;
  module?: string;
  inputs?: string[];
  /** For source that defines a module, the expression that makes it. */
  build?: string;
  theme?: Theme;
}

export type ToFrame = ShowRequest | { jitscope: "theme"; theme: Theme };

export type FromFrame = { jitscope: "ready" | "drawn" | "error" };

export const isPrecompiled = (name: string): boolean => name.toLowerCase().endsWith(".json");
