// Bundles the extension host's code and the sidebar's into dist/.
import { build } from "esbuild";
import { extension } from "./places.mjs";

const common = { absWorkingDir: extension, outdir: "dist", bundle: true, minify: true, legalComments: "linked" };

await Promise.all([
  build({ ...common, entryPoints: { extension: "src/host/extension.ts" }, platform: "node", external: ["vscode"] }),
  build({
    ...common,
    entryPoints: [
      { in: "src/webview/main.tsx", out: "sidebar" },
      { in: "src/webview/styles/index.css", out: "sidebar" },
    ],
    target: "chrome130",
    loader: { ".ttf": "file" },
  }),
]);
