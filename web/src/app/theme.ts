/** Light or dark: the system's choice, unless the user has made one. */

import { computed, signal } from "@preact/signals";

export type Theme = "light" | "dark";
export type ThemeChoice = Theme | "auto";

const STORAGE_KEY = "jitscope-theme";
const darkQuery = matchMedia("(prefers-color-scheme: dark)");
const systemTheme = signal<Theme>(darkQuery.matches ? "dark" : "light");
darkQuery.addEventListener("change", (event) => {
  systemTheme.value = event.matches ? "dark" : "light";
});

export class ThemeSetting {
  readonly choice = signal<ThemeChoice>("auto");
  readonly theme = computed(() => (this.choice.value === "auto" ? systemTheme.value : this.choice.value));

  /** Takes the choice of the last visit. */
  recall(): void {
    try {
      const stored = localStorage.getItem(STORAGE_KEY);
      if (stored === "light" || stored === "dark") this.choice.value = stored;
    } catch {
      // Storage can be forbidden, and the system's theme then serves.
    }
  }

  /** Switches to the other theme. Coming back to the system's theme follows the system again. */
  toggle(): void {
    const next = this.theme.value === "dark" ? "light" : "dark";
    this.choice.value = next === systemTheme.value ? "auto" : next;
    try {
      localStorage.setItem(STORAGE_KEY, this.choice.value);
    } catch {
      // The choice then lasts for this visit.
    }
  }
}
