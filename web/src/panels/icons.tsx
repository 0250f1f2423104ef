/** Line icons on a grid of 20, and the button that holds one. */

import type { ComponentChildren } from "preact";

const PATHS = {
  open: "M2.5 15V5.5a1 1 0 0 1 1-1h4l1.8 2h7.2a1 1 0 0 1 1 1V15a1 1 0 0 1-1 1h-13a1 1 0 0 1-1-1Z",
  compare: "M6.5 3v7M3 6.5h7M10.5 14.5H17M4 17 16 3",
  swap: "M3.5 7h12.5M13 4l3 3-3 3M16.5 13H4M7 10l-3 3 3 3",
  search: "M9 3.5a5.5 5.5 0 1 0 0 11 5.5 5.5 0 0 0 0-11ZM13 13l4 4",
  modules: "M4 3.5v11h4M4 8.5h4M7 3.5h9M11 8.5h5M11 14.5h5",
  source: "M6.5 6 2.5 10l4 4M13.5 6l4 4-4 4M11.3 4 8.7 16",
  inspector: "M10 2.5a7.5 7.5 0 1 0 0 15 7.5 7.5 0 0 0 0-15ZM10 9.5v4M10 6.5v.1",
  link: "M8.5 11.5l3-3M9 5.7l1.3-1.3a3.7 3.7 0 0 1 5.3 5.3L14.3 11M11 14.3l-1.3 1.3a3.7 3.7 0 0 1-5.3-5.3L5.7 9",
  save: "M10 3v9.5M6 9l4 4 4-4M3.5 16.5h13",
  light:
    "M10 6.7a3.3 3.3 0 1 0 0 6.6 3.3 3.3 0 0 0 0-6.6ZM10 2v1.5M10 16.5V18M2 10h1.5M16.5 10H18M4.3 4.3l1.1 1.1M14.6 14.6l1.1 1.1M4.3 15.7l1.1-1.1M14.6 5.4l1.1-1.1",
  dark: "M16.5 12A7 7 0 0 1 8 3.5 7 7 0 1 0 16.5 12Z",
  help: "M10 2.5a7.5 7.5 0 1 0 0 15 7.5 7.5 0 0 0 0-15ZM7.8 8a2.2 2.2 0 1 1 3.2 2c-.7.4-1 .8-1 1.5M10 14v.1",
  close: "M5 5l10 10M15 5 5 15",
  right: "M8 5.5l4.5 4.5L8 14.5",
  left: "M12 5.5 7.5 10l4.5 4.5",
  down: "M5.5 8l4.5 4.5L14.5 8",
  up: "M5.5 12 10 7.5l4.5 4.5",
  plus: "M10 4.5v11M4.5 10h11",
  minus: "M4.5 10h11",
  fit: "M3.5 7.5v-4h4M12.5 3.5h4v4M16.5 12.5v4h-4M7.5 16.5h-4v-4",
  expand: "M6 7.5l4-4 4 4M6 12.5l4 4 4-4",
  collapse: "M6 3.5l4 4 4-4M6 16.5l4-4 4 4",
  rightwards: "M2.5 7.5h4v5h-4ZM13.5 7.5h4v5h-4ZM6.5 10H12M10.2 8l2 2-2 2",
  downwards: "M7.5 2.5v4h5v-4ZM7.5 13.5v4h5v-4ZM10 6.5V12M8 10.2l2 2 2-2",
  warning: "M10 3 2.2 16.5h15.6ZM10 8.5v3.5M10 14.2v.1",
  check: "M10 2.5 3.5 5v5c0 3.8 2.8 6.3 6.5 7.5 3.7-1.2 6.5-3.7 6.5-7.5V5ZM7 10l2.2 2.2L13.2 8",
  lock: "M4.5 9h11v8h-11ZM7 9V6a3 3 0 0 1 6 0v3",
};

export type IconName = keyof typeof PATHS;

export function Icon({ name }: { name: IconName }) {
  return (
    <svg class="icon" viewBox="0 0 20 20" aria-hidden="true">
      <path d={PATHS[name]} />
    </svg>
  );
}

export function Logo() {
  return (
    <svg class="logo" viewBox="0 0 24 24" aria-hidden="true">
      <rect width="24" height="24" rx="6" />
      <path d="M10 7v10M10 7c7 2 7 8 0 10" />
      <circle cx="10" cy="6.5" r="2.3" />
      <circle cx="10" cy="17.5" r="2.3" />
      <circle cx="15.2" cy="12" r="2" />
    </svg>
  );
}

interface IconButtonProps {
  icon: IconName;
  label: string;
  shortcut?: string;
  isPressed?: boolean;
  disabled?: boolean;
  class?: string;
  onClick(): void;
  /** A visible caption. */
  children?: ComponentChildren;
}

export function IconButton({ icon, label, shortcut, isPressed, children, ...rest }: IconButtonProps) {
  return (
    <button
      type="button"
      class={`tool ${rest.class ?? ""}`}
      aria-label={label}
      aria-pressed={isPressed}
      title={shortcut ? `${label} (${shortcut})` : label}
      disabled={rest.disabled}
      onClick={rest.onClick}
    >
      <Icon name={icon} />
      {children && <span class="caption">{children}</span>}
    </button>
  );
}
