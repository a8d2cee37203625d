// Writes src/shared/wire.ts from the server's models. With --check, fails if that file is stale.
import { execFileSync } from "node:child_process";
import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import process from "node:process";
import { compile } from "json-schema-to-typescript";
import { format } from "prettier";
import { extension, venvPrograms } from "./places.mjs";

const target = join(extension, "src/shared/wire.ts");
const printed = execFileSync(join(venvPrograms, "python"), ["-m", "midcourse.rpc.schema"], { encoding: "utf8" });
// Each title would become a type alias of its own.
const { $defs, requests } = JSON.parse(printed, (key, value) =>
  key === "title" && typeof value === "string" ? undefined : value,
);

const record = (properties) => ({ type: "object", properties, required: Object.keys(properties) });
const reference = (name) => ({ $ref: `#/$defs/${name}` });
const methods = Object.entries(requests).map(([name, { params, result }]) => [
  name,
  record({ params: reference(params), result: reference(result) }),
]);
const types = await compile({ ...record(Object.fromEntries(methods)), $defs }, "Requests", {
  bannerComment: "// Written by `npm run generate` from the server's models. Do not edit.\n/* eslint-disable */",
  additionalProperties: false,
  unreachableDefinitions: true,
  ignoreMinAndMaxItems: true,
  format: false,
});
const withoutOrigins = types
  .replace(/( \*\s*\n)? \* This interface was referenced.*\n.*\n/g, "")
  .replace(/\/\*\*\s*\*\/\n/g, "");
const text = await format(withoutOrigins, { parser: "typescript", printWidth: 120 });

if (!process.argv.includes("--check")) {
  writeFileSync(target, text);
} else if (readFileSync(target, "utf8") !== text) {
  process.stderr.write("src/shared/wire.ts is stale. Run `npm run generate` in clients/vscode.\n");
  process.exit(1);
}
