import { join } from "node:path";

export const EXTENSION = join(__dirname, "../..");
export const REPOSITORY = join(EXTENSION, "../..");
export const VENV = join(REPOSITORY, ".venv");
export const CODE_SERVER = join(REPOSITORY, ".tools/code-server/bin");

const DUMMY_KEY = "sk-dummy-key-for-tests";
export const PATIENCE_MS = Number(process.env.PATIENCE_MS ?? 90_000);

/** Nothing of this machine's environment but a plain PATH: no key, and no way to a real model. */
export function cleanEnvironment(home: string): Record<string, string> {
  return {
    PATH: `${CODE_SERVER}:/usr/local/bin:/usr/bin:/bin`,
    HOME: home,
    LANG: "C.UTF-8",
    MIDCOURSE_HOME: join(home, "state"),
    ANTHROPIC_API_KEY: DUMMY_KEY,
    ANTHROPIC_BASE_URL: "http://127.0.0.1:9",
  };
}
