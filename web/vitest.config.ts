// Unit tests are `*.test.ts`. Browser tests are `*.spec.ts` and belong to Playwright.
import { defineConfig } from "vitest/config";

export default defineConfig({ test: { include: ["{src,tests}/**/*.test.{ts,tsx}"] } });
