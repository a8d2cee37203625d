// Builds midcourse.vsix, with a wheel of this repository's server inside.
import { execFileSync } from "node:child_process";
import { rmSync } from "node:fs";
import { delimiter, join } from "node:path";
import process from "node:process";
import { createVSIX } from "@vscode/vsce";
import which from "which";
import { extension, repository, venvPrograms } from "./places.mjs";

rmSync(join(extension, "dist"), { recursive: true, force: true });
await import("./build.mjs");

const wheels = join(extension, "dist/server");
const path = `${venvPrograms}${delimiter}${process.env.PATH}`;
const uv = which.sync("uv", { path, nothrow: true });
const [program, ...args] = uv
  ? [uv, "build", "--quiet", "--wheel", "--no-create-gitignore", "--out-dir", wheels]
  : [which.sync("python3", { path }), "-m", "pip", "wheel", "--quiet", "--no-deps", "--wheel-dir", wheels];
execFileSync(program, [...args, repository], { stdio: "inherit" });

await createVSIX({
  cwd: extension,
  packagePath: join(extension, "midcourse.vsix"),
  dependencies: false,
  allowMissingRepository: true,
  skipLicense: true,
});
