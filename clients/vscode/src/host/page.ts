import { randomUUID } from "node:crypto";
import * as vscode from "vscode";

/** The sidebar's page. It can run only its own script, and load nothing from outside the extension. */
export function page(webview: vscode.Webview, assets: vscode.Uri): string {
  const nonce = randomUUID();
  const asset = (name: string) => webview.asWebviewUri(vscode.Uri.joinPath(assets, name)).toString();
  const policy = [
    "default-src 'none'",
    `script-src 'nonce-${nonce}'`,
    `style-src ${webview.cspSource}`,
    `font-src ${webview.cspSource}`,
    "img-src data:",
    "base-uri 'none'",
    "form-action 'none'",
  ];
  return `<!DOCTYPE html>
<html lang="en">
  <head>
    <meta charset="utf-8">
    <meta http-equiv="Content-Security-Policy" content="${policy.join("; ")}">
    <meta name="viewport" content="width=device-width, initial-scale=1">
    <link rel="stylesheet" href="${asset("sidebar.css")}">
    <title>Midcourse</title>
  </head>
  <body><div id="app"></div><script nonce="${nonce}" src="${asset("sidebar.js")}"></script></body>
</html>`;
}
