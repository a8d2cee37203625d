import { join } from "node:path";

export const extension = join(import.meta.dirname, "..");
export const repository = join(extension, "../..");
export const venvPrograms = join(repository, ".venv/bin");
